"""The one conflict within a3's vector pipe that ptoas leaves without a barrier on purpose."""

from collections.abc import Iterable

from compiler.trace import Access, Operation


def is_chain(producer: Operation, consumer: Operation, access: Access) -> bool:
    """Return whether an access of the consumer is to a long tile that it reads and the producer wrote whole.

    The consumer may write that tile too. Both must name the very tile: a sub-tile of it is no chain.
    """
    return any(
        tile in producer.long_tiles
        and _lies_in(access, tile)
        and any(each.use == "reads" and _lies_in(each, tile) for each in consumer.accesses)
        and _cover((each for each in producer.accesses if each.use == "writes"), tile)
        for tile in consumer.long_tiles
    )


def _lies_in(access: Access, tile: range) -> bool:
    return tile.start <= access.start and access.starts[-1] + access.length <= tile.stop


def _cover(accesses: Iterable[Access], tile: range) -> bool:
    reached = tile.start
    for start, length in sorted((start, each.length) for each in accesses for start in each.starts):
        if start <= reached:
            reached = max(reached, start + length)
    return reached >= tile.stop
