"""Requests for intermediate tiles, such as `acc` or `acc:block=3,write=2`, and their answers."""

import difflib
import re
from collections.abc import Iterable, Sequence

from ptofuzz.checking.evaluation.outputs import value_arrays
from ptofuzz.programs.arrays import TILE, Arrays
from ptofuzz.support.errors import UsageError
from ptoir.cores import Core
from ptoir.ir import Module
from reference.explain.tiles import TileWatch, Write, tile_names
from reference.interpreter.errors import located

_PLACES = ("rank", "block", "lane")
_CHOICE = re.compile(rf"(line|write|{'|'.join(_PLACES)})=([0-9]{{1,9}})|write=all")
_MOST_NAMES = 200


def watches_for(module: Module, requests: Iterable[str]) -> dict[str, TileWatch]:
    """Return a watch for each request, by the key of its array."""
    names = tile_names(module)
    texts = ("".join(each.split()).removeprefix("%") for each in requests)
    return {TILE + text: _watch(text, names) for text in texts}


def _watch(text: str, names: Sequence[str]) -> TileWatch:
    name, colon, rest = text.partition(":")
    if name not in names:
        raise UsageError(f"no op reads or writes a tile named %{name}; {_listed(name, names)}")
    choices = [_CHOICE.fullmatch(each) for each in rest.split(",")] if colon else []
    numbers = {each[1] or "write": int(each[2]) if each[2] else None for each in choices if each}
    if len(numbers) < len(choices) or numbers.get("write") == 0:
        raise UsageError(
            f"'{text}' chooses no write: after the colon, give each of write=N (from 1) or write=all, "
            "line=N, block=N, lane=N and rank=N at most once, with commas between"
        )
    place = {key: number for key, number in numbers.items() if key in _PLACES and number is not None}
    keeps_all = numbers.get("write", 0) is None
    return TileWatch(name, numbers.get("line"), numbers.get("write"), keeps_all, place)


def _listed(name: str, names: Sequence[str]) -> str:
    if len(names) <= _MOST_NAMES:
        return f"the tiles are {', '.join(names)}" if names else "the program has none"
    nearest = difflib.get_close_matches(name, names, _MOST_NAMES, cutoff=0)
    return f"of the {len(names)} tiles, those with the nearest names are {', '.join(nearest)}"


def tile_arrays(key: str, watch: TileWatch, *, with_bounds: bool) -> Arrays:
    if not watch.writes:
        raise UsageError(f"'{key.removeprefix(TILE)}' matches no write in this run: {_all_writes(watch)}")
    arrays: Arrays = {}
    for write in watch.writes:
        its_key = key.replace("write=all", f"write={write.number}")
        arrays |= value_arrays(its_key, write.values, with_bounds=with_bounds)
    return arrays


def describe(key: str, watch: TileWatch) -> str:
    """Say which write an array holds, and which others could have been chosen."""
    assert watch.core
    write, count, has_cores = watch.writes[-1], watch.counts[watch.core], len(watch.counts) > 1
    which = f"each of its {count} writes" if watch.keeps_all else f"write {write.number} of {count}"
    where = f" on {_core(watch.core, watch.counts)}, of {len(watch.counts)} cores" if has_cores else ""
    maker = "" if watch.keeps_all else f", {_maker(write)}"
    others = f"; {_lines(watch)}" if len(watch.lines) > 1 else ""
    return f"{key} is %{watch.name} after {which}{where}{maker}{others}"


def _maker(write: Write) -> str:
    return f"by {located(write.op)}" if write.is_direct else f"as {located(write.op)} finds it"


def _all_writes(watch: TileWatch) -> str:
    if not watch.counts:
        return _lines(watch) if watch.lines else f"no op on %{watch.name} is executed"
    first, last = min(watch.counts), max(watch.counts)
    if first == last:
        return f"%{watch.name} has writes 1 to {watch.counts[first]}, on one core"
    most, cores = max(watch.counts.values()), watch.counts
    span = f"from {_core(first, cores)} to {_core(last, cores)}"
    return f"%{watch.name} has up to {most} writes on each core {span}"


def _lines(watch: TileWatch) -> str:
    return f"the lines of its writes are {', '.join(map(str, sorted(watch.lines)))}"


def _core(core: Core, among: Iterable[Core]) -> str:
    """Name a core by what tells it from the others."""
    cores = list(among)
    words = [
        f"{key} {getattr(core, key)}"
        for key in _PLACES[:2]
        if len({getattr(each, key) for each in cores}) > 1
    ]
    if len({(each.kind, each.lane) for each in cores}) > 1:
        words.append("the cube" if core.kind == "cube" else f"lane {core.lane}")
    return ", ".join(words)
