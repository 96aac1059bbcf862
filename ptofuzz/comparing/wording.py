"""A comparison, for a terminal."""

from collections.abc import Iterator, Sequence

from ptofuzz.comparing.results import Comparison, OutputVerdict, WrongElement
from ptofuzz.support.text import printable
from ptofuzz.triage.heat_map import RIGHT, STRAY, UNDEFINED, UNTOUCHED, WRONG, HeatMap
from ptofuzz.triage.site import Spot
from ptofuzz.triage.whereabouts import quoted

_VERDICTS = {True: "LEGAL", False: "ILLEGAL", None: "NOT JUDGED"}
_MEANINGS = {
    True: "the device's outputs are a legal result",
    False: "the device's outputs are not a legal result",
    None: "nothing could be compared",
}
_LEGEND = {
    RIGHT: "right",
    WRONG: "wrong, by quarters of the largest difference",
    STRAY: "changed, though never written",
    UNDEFINED: "undefined",
    UNTOUCHED: "never written",
}
_REPRODUCED = {
    True: "The shim reproduces the device's very bytes in the wrong elements.",
    False: "The shim, where no race changes a result, does not reproduce the device's bytes.",
}


def in_words(found: Comparison) -> str:
    return "\n".join(printable(line.replace("\n", "\\n")) for line in _lines(found))


def _lines(found: Comparison) -> Iterator[str]:
    yield f"{_VERDICTS[found.legal]} {found.file}, @{found.kernel}: {_MEANINGS[found.legal]}"
    yield from [f"warning: {found.warning}"] * bool(found.warning)
    yield from (f"  {name} = {number}" for name, number in found.scalars.items())
    for output in found.outputs:
        yield from _of_output(output, "device")
    if golden := found.golden:
        yield f"Golden: {_VERDICTS[golden.legal].lower()}"
        for output in golden.outputs if golden.differing or not found.outputs else ():
            yield from _of_output(output, "golden") if output.wrong else ()
    if found.blame or found.legal is False:
        yield f"Blame: {found.blame or 'not settled'}. {found.reason}".rstrip()
    elif found.reason:
        yield found.reason
    if found.reproduced is not None:
        yield f"  {_REPRODUCED[found.reproduced]}"
    for op in found.ops:
        yield f"  {op.role}:"
        yield from (f"    {line}" for line in quoted(Spot(op.name, op.line, op.ir, op.cpp_line, op.cpp)))
    yield from (f"note: {sentence}" for sentence in found.notes)
    yield from (f"unchecked: {sentence}" for sentence in found.unchecked)


def _of_output(output: OutputVerdict, whose: str) -> Iterator[str]:
    counts = {
        "wrong": output.wrong - output.stray,
        "loosely bounded": output.loose,
        "undefined": output.undefined,
    }
    parts = [f"{output.written:,} {output.dtype} written", f"{output.compared:,} compared"]
    parts += [f"{count:,} {word}" for word, count in counts.items() if count]
    parts += [f"{output.stray:,} changed that it never writes"] * bool(output.stray)
    parts += [f"largest difference {output.max_diff:g}"] if output.max_diff else []
    yield f"  %{output.argument} ({output.source}): {', '.join(parts)}"
    if output.heat_map:
        yield from (f"    {line}" for line in (*_table(output.elements, whose), *_drawn(output.heat_map)))


def _table(elements: Sequence[WrongElement], whose: str) -> Iterator[str]:
    rows = [("index", "row", "column", "expected", "bounds", whose)]
    for each in elements:
        bounds = " to ".join(each.bounds) if each.bounds else "never written" if each.is_stray else "exact"
        index = f"{each.index} of rank {each.rank}" if each.rank else str(each.index)
        rows.append((index, str(each.row), str(each.column), each.expected, bounds, each.actual))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _drawn(heat: HeatMap) -> Iterator[str]:
    cell = ", {} by {} in a cell".format(*heat.cell) * (heat.cell != [1, 1])
    columns = f"columns {heat.columns[0]} to {min(heat.columns[-1] + heat.cell[1], heat.pitch) - 1}"
    yield f"In rows of {heat.pitch}, {columns}{cell}:"
    width = len(str(heat.rows[-1]))
    yield from (f"{row:>{width}} {line}" for row, line in zip(heat.rows, heat.cells, strict=True))
    used = set("".join(heat.cells))
    yield "   ".join(f"{codes} {meaning}" for codes, meaning in _LEGEND.items() if used.intersection(codes))
