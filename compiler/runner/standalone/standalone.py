"""One file of C++ that has no IR, built once and run on any number of launches."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, get_args

from compiler.results import Run, ToolError
from compiler.runner.diagnostics import raise_if_machine_trouble
from compiler.runner.entries import PARTS, Kind
from compiler.runner.runner import FOLDER_PREFIX, Runner
from compiler.runner.standalone.cores import Cores, cores_for
from compiler.runner.standalone.entries import SYNC_TAIL, Entry, Start, dispatch, starts_in, unreached_in
from compiler.runner.standalone.errors import Unbuildable, unbuildable
from compiler.runner.standalone.leaks import Leak, find_leak
from compiler.runner.standalone.marking import FLAG, SITE_MARK, TILE_OP, Marked, Sites
from compiler.runner.standalone.outline import Outline
from compiler.runner.standalone.prelude import find_prelude
from compiler.runner.standalone.preprocess import Preprocessor
from compiler.runner.standalone.tokens import Site, Tokens
from compiler.runner.toolchain import find_toolchain
from compiler.runner.wire import Manner, Request
from ptoir.launch import Launch
from ptoir.types import Arch

_BUILD_SECONDS = 120
_MOST_COPIES = len(get_args(Kind))
# A fill costs time for each element, and garbage in a denormal float does too.
_SLOWNESS_OF_FILLS = 4
_PLACES_A_TILE = b"_ZN3pto7TASSIGN"
"""How the symbol of the shim's TASSIGN for tiles begins. That for windows is inlined."""
_LANE_SOURCES = {"lane": -1, None: -2}


@dataclass(frozen=True, eq=False)
class _Copy:
    """The file as some kinds of core see it."""

    number: int
    outline: Outline
    starts: dict[str, Start]
    marked: Marked
    library: Path
    built_sites: frozenset[int]
    places_tiles: bool

    def functions(self, entry: str) -> list[frozenset[int]]:
        """Return the sites of each definition that an entry reaches."""
        reached = self.outline.reach([self.starts[entry].definition]) if entry in self.starts else ()
        return [self.built_sites.intersection(self.marked.sites_in.get(each, ())) for each in reached]

    def calls(self, entry: str) -> set[int]:
        return set().union(*self.functions(entry))


class Standalone:
    """Use it in a `with`. Making it raises `Unbuildable` unless the file builds for both kinds of core.

    `defines` and `includes` are what `-D` and `-I` would get.
    """

    def __init__(
        self,
        runner: Runner,
        path: Path,
        arch: Arch,
        defines: Sequence[str] = (),
        includes: Sequence[Path] = (),
    ) -> None:
        self._runner, self._arch = runner, arch
        shim = find_toolchain(runner.cxx)
        self._toolchain, self._known = find_prelude(shim.cxx, arch, shim.directory)
        self._sites = Sites()
        self._numbers: dict[str, int] = {}
        self._by_kind: dict[Kind, _Copy] = {}
        self._scratch = tempfile.TemporaryDirectory(prefix=FOLDER_PREFIX)
        self._folder = Path(self._scratch.name).absolute()
        try:
            self._preprocessor = Preprocessor(shim.cxx, path, arch, defines, includes, self._folder)
            copies = self._both_kinds()
            self.entries = self._described(copies)
        except BaseException:
            self._scratch.cleanup()
            raise
        unreached = [{each.name for each in unreached_in(c.outline, c.starts.values())} for c in copies]
        self.unreached = sorted(set.intersection(*unreached))
        """The functions that look like kernels, and that no entry runs."""
        self.text = "\n".join(re.sub(r"(?m)^#.*", "", each.outline.tokens.text) for each in copies)
        """The user's code after preprocessing."""
        calls = [self.sites[number].call for each in copies for number in each.built_sites]
        is_manual = any(each.places_tiles for each in copies) or any(map(FLAG.fullmatch, calls))
        macros = {define.partition("=")[0] for define in defines}
        # No compiler's output has cause to break an assertion.
        self._is_lenient = "_DEBUG" not in macros and SYNC_TAIL not in self.text
        self.is_auto = "__PTO_AUTO__" in macros or (
            not is_manual and "Tile" in self.text and any(map(TILE_OP.fullmatch, calls))
        )
        """Whether it leaves addresses and flags to its compiler. The shim then places its tiles."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._scratch.cleanup()

    @property
    def sites(self) -> tuple[Site, ...]:
        """Each call of the ISA, flag, barrier and scalar store, by its number."""
        return tuple(site for site, _ in self._sites.numbers)

    def loops(self, site: int) -> frozenset[Site]:
        """Return the loops of its own function that a call stands in."""
        return self._sites.loops[site]

    def cores(self, entry: Entry) -> Cores:
        cube, lanes = self._copy("cube"), self._copy("vector")
        functions = [*cube.functions(entry.name), *lanes.functions(entry.name)]
        return cores_for(self.sites, cube.calls(entry.name), lanes.calls(entry.name), functions)

    def words(self, entry: str) -> set[str]:
        """Return the words of all definitions that an entry reaches, on any kind of core."""
        copies = [each for each in self._by_kind.values() if entry in each.starts]
        spans = (
            (each, part.span)
            for each in copies
            for part in each.outline.reach([each.starts[entry].definition])
        )
        return {copy.outline.tokens[at] for copy, span in spans for at in span}

    def run(self, launches: Sequence[Launch], cores: Cores, seconds: float | None = None) -> list[Run]:
        """A launch whose `seconds` are up is `hung`, and as a rule has the trace so far."""
        return self._run([self._request(each, cores, Manner(), seconds) for each in launches])

    def leak(
        self, launch: Launch, cores: Cores, seconds: float | None = None, *, spares_padding: bool = False
    ) -> Leak | None:
        """Return how garbage in tiles changes what the launch leaves in global memory, if it does."""
        seconds = _SLOWNESS_OF_FILLS * (seconds or self._runner.seconds_for(launch))
        self._request(launch, cores, Manner(), seconds)  # A copy that is built only now may add sites.
        return find_leak(
            lambda manners: self._run(
                [
                    self._request(launch, cores, each._replace(spares_padding=spares_padding), seconds)
                    for each in manners
                ]
            ),
            self.sites,
        )

    def _request(self, launch: Launch, cores: Cores, manner: Manner, seconds: float | None) -> Request:
        starts = [-1] * len(PARTS)
        for part, kind in enumerate(PARTS):
            if kind in cores.kinds and (part != 2 or cores.has_both_lanes):
                name = (kind == "vector" and cores.lanes_entry) or launch.kernel
                starts[part] = self._start(name, self._copy(kind))
        sources = [each if isinstance(each, int) else _LANE_SOURCES[each] for each in cores.lanes_arguments]
        manner = manner._replace(
            has_sites=True,
            places_tiles=self.is_auto,
            has_stale_mask=cores.has_stale_mask,
            is_lenient=self._is_lenient,
            lane_sources=len(sources),
        )
        seconds = seconds or self._runner.seconds_for(launch)
        return Request(
            replace(launch, args=(*launch.args, *sources)), 0, starts, self._arch == "a5", seconds, manner
        )

    def _start(self, entry: str, copy: _Copy) -> int:
        return 2 * (self._numbers[entry] * _MOST_COPIES + copy.number)

    def _run(self, requests: Sequence[Request]) -> list[Run]:
        libraries = list(dict.fromkeys(each.library for each in self._by_kind.values()))
        try:
            with self._runner.timed("running"):
                runs = self._runner.run_libraries(libraries, requests)
        except OSError as error:
            raise ToolError(
                f"kernels cannot be run here: {error}. Check TMPDIR and the free memory."
            ) from error
        if isinstance(runs, str):
            raise_if_machine_trouble(runs)
            symbol = re.search(r"undefined symbol: (\w+)", runs)
            raise Unbuildable(
                f"{symbol[1]} is declared, and not defined" if symbol else "it cannot be loaded"
            )
        return runs

    def _both_kinds(self) -> list[_Copy]:
        failures = []
        for kind in PARTS[1::-1]:
            try:
                self._copy(kind)
            except Unbuildable as failure:
                failures.append(failure)
                if "__DAV_" not in "".join(
                    each.read_text(errors="replace") for each in self._preprocessor.files if each.is_file()
                ):
                    break
        if failures:
            lacking = dict.fromkeys(name for each in failures for name in each.lacking)
            raise Unbuildable(failures[0].error, failures[0].site, lacking)
        return list(dict.fromkeys(self._by_kind.values()))

    def _described(self, copies: Sequence[_Copy]) -> tuple[Entry, ...]:
        """Return the entries, with the types that the C++ compiler gave their parameters."""
        homes = {name: copy for copy in copies for name in copy.starts}
        runs = self._run(
            [
                Request(Launch(name, ()), 0, [-1, -1, -1, self._start(name, copy) + 1], False, 2)
                for name, copy in homes.items()
            ]
        )
        entries = []
        for (name, copy), run in zip(homes.items(), runs, strict=True):
            start = copy.starts[name]
            line = copy.outline.tokens.site(start.definition.callee.start).line
            calls = frozenset().union(*(each.calls(name) for each in copies))
            entries.append(Entry(name, start.parameters(run.diagnostic), line, start.is_launcher, calls))
        return tuple(entries)

    def _copy(self, kind: Kind) -> _Copy:
        if kind not in self._by_kind:
            text = self._preprocessor.text(kind)
            alike = (each for each in self._by_kind.values() if each.outline.tokens.text == text)
            self._by_kind[kind] = next(alike, None) or self._build(text, len(self._by_kind))
        return self._by_kind[kind]

    def _build(self, text: str, number: int) -> _Copy:
        outline = Outline(Tokens(text, self._preprocessor.files))
        starts = {each.name: each for each in starts_in(outline)}
        for name in starts:
            self._numbers.setdefault(name, len(self._numbers))
        marked = Marked(outline, [*starts.values()], self._sites, self._known)
        source = marked.cpp + dispatch([*starts.values()], self._numbers, number, _MOST_COPIES)
        library = self._folder / f"kernels{number}.so"
        with self._runner.timed("g++"):
            diagnostics = self._toolchain.build_library(source, self._arch, library, _BUILD_SECONDS)
        if diagnostics is not None:
            raise unbuildable(diagnostics, outline.tokens, self._preprocessor.files, self._known)
        code = library.read_bytes()
        built = frozenset(map(int, SITE_MARK.findall(code)))
        return _Copy(number, outline, starts, marked, library, built, _PLACES_A_TILE in code)
