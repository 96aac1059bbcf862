"""The edge guide between runs: a file for each entry, and one for all that holds for a single build."""

import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from ptofuzz.feedback.corpus import save_files
from ptofuzz.feedback.edges.entry import Entry
from ptofuzz.feedback.edges.guide import EdgeGuide
from ptofuzz.feedback.edges.yields import Yields
from ptofuzz.support.disk import replace_file
from ptofuzz.targets.compiler import Compiler
from ptofuzz.targets.edges import Counts, packed, unpacked

_INDEX = "edges.msgpack"


class _Index(msgspec.Struct):
    build: str
    profiles: frozenset[int]
    """These two tell the build whose numbers the rest are."""
    counts: tuple[bytes, bytes, bytes]
    settled: bytes
    earned: dict[str, bytes]
    """By the name of an entry."""
    yields: Yields


def load(guide: EdgeGuide, folder: Path, compiler: Compiler) -> None:
    """What cannot be read is passed over, since the corpus only speeds up the search."""
    for path in sorted(folder.glob("*.pto")):
        with suppress(FileNotFoundError):
            if entry := Entry.read(path.read_text(encoding="utf-8", errors="replace")):
                guide.unproven[entry.name] = entry
    with suppress(FileNotFoundError, ValueError, zlib.error):
        index = msgspec.msgpack.decode((folder / _INDEX).read_bytes(), type=_Index)
        if (index.build, index.profiles) == (compiler.build, compiler.profiles):
            counts, settled = Counts(*map(unpacked, index.counts)), unpacked(index.settled)
            earned = {name: unpacked(edges) for name, edges in index.earned.items() if name in guide.unproven}
            guide.counts.add(counts)
            guide.settled, guide.yields = settled, index.yields
            guide.corpus = {guide.unproven.pop(name): edges for name, edges in earned.items()}


def save(guide: EdgeGuide, folder: Path, compiler: Compiler) -> None:
    counts = packed(guide.counts.edges), packed(guide.counts.hits), packed(guide.counts.calls)
    earned = {entry.name: packed(edges) for entry, edges in guide.corpus.items()}
    index = _Index(compiler.build, compiler.profiles, counts, packed(guide.settled), earned, guide.yields)
    save_files(folder, {each.name: each.text for each in (*guide.corpus, *guide.unproven.values())})
    replace_file(folder / _INDEX, msgspec.msgpack.encode(index))
