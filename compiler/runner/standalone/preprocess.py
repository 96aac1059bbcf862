"""The user's own code as one kind of core sees it, without the headers that the shim stands in for."""

import codecs
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from compiler.runner.cxx import Cxx, run_compiler
from compiler.runner.diagnostics import first_error, raise_if_machine_trouble
from compiler.runner.entries import Kind
from compiler.runner.guards import macros_for
from compiler.runner.last_use import with_last_uses
from compiler.runner.local_pointers import with_local_casts
from compiler.runner.standalone.errors import LACKS_HEADER, Unbuildable, without_headers
from compiler.runner.standalone.tokens import FILE_MARK, Site
from ptoir.types import Arch

_SECONDS = 20
_MACROS: dict[Arch, tuple[str, ...]] = {
    "a3": ("__CCE_AICORE__=220", "__NPU_ARCH__=2201", "PTO_NPU_ARCH_A2A3", "MEMORY_BASE"),
    "a5": ("__CCE_AICORE__=310", "__NPU_ARCH__=3510", "PTO_NPU_ARCH_A5", "REGISTER_BASE", "__DAV_C310__"),
}
_CHIPS: dict[Arch, str] = {"a3": "C220", "a5": "C310"}
# Each is defined as itself. So it counts as defined, and is still there to be read.
_QUALIFIERS = ("AICORE", "PTO_INLINE", "PTO_INTERNAL", "__global__", "__aicore__", "__gm__", "__ubuf__")
_ENUMERATORS = ("PIPE_FIX",)
"""Likewise. Kernels define it as a macro if it is none, with the NPU's number, which is not the shim's."""
_STOOD_IN_FOR = re.compile(r"(pto|acl|runtime|ccelib)/.*|kernel_operator\.h|lib/matmul_intf\.h")
_NO_HEADER = re.compile(r"No such file|file not found|no include path")
_MARKER = re.compile(r'^# (\d+) "(.*)"[ \d]*$', re.MULTILINE)
_WANTED = re.compile(r"^#pragma ptofuzz_header (\S+)$", re.MULTILINE)
_WITHOUT_WAITS = re.compile(r"\b(T[A-Z_0-9]+)_IMPL\b")
"""pto-isa's name for an op without its waits for events, which some kernels call."""
_PLACE = re.compile(r"^(/.*?):(\d+):(?:\d+:)? (?:fatal )?error", re.MULTILINE)
_HINTS: dict[Arch, re.Pattern[str]] = {
    "a3": re.compile(r"__DAV_C220|__CCE_AICORE__ == 220|pto/npu/a2a3/|\bwait_flag_dev\b|cce_wait_flag_dev"),
    "a5": re.compile(r"__DAV_C310|__CCE_AICORE__ == 310|pto/npu/a5/|_intra_block\b|\bget_buf\b"),
}
_FOLDERS: dict[str, Arch] = {"a2a3": "a3", "a3": "a3", "a5": "a5"}
_IN_A_NAME = re.compile(r"(?:(?<![^\W_])[aA]|(?<=[a-z]{2})A|a2a)([35])(?![^\W_])")
"""As in `add_a5` and `DecodeA5`."""


def guess_arch(path: Path, text: str) -> Arch | None:
    """Return the arch that the file's text speaks of, if just one, or else that which its path names last."""
    hinted = [arch for arch, hint in _HINTS.items() if hint.search(text)]
    own = {f"a{digit}" for digit in _IN_A_NAME.findall(path.stem)}
    parts = [*path.absolute().parts, *(own if len(own) == 1 else ())]
    named = (_FOLDERS.get(part.lower()) for part in reversed(parts))
    return hinted[0] if len(hinted) == 1 else next(filter(None, named), None)


class Preprocessor:
    def __init__(
        self, cxx: Cxx, path: Path, arch: Arch, defines: Sequence[str], includes: Sequence[Path], folder: Path
    ) -> None:
        self.files = [path]
        """The user's files, by their numbers in line directives."""
        self._path, self._arch, self._folder = path.absolute(), arch, folder
        self._stubs = folder / "headers"
        self._stubs.mkdir()
        macros = [
            "__CCE__",
            *_MACROS[arch],
            *(f"{word}={word}" for word in _QUALIFIERS + _ENUMERATORS),
            *defines,
        ]
        own = [each.absolute() for each in includes if not (each / "pto" / "pto-inst.hpp").exists()]
        self._command = (
            *(*cxx.command, "-std=c++20", "-w", "-nostdinc", "-idirafter", str(self._stubs)),
            *(() if cxx.is_clang else ("-ftrack-macro-expansion=0",)),
            *(f"-D{macro}" for macro in macros),
            *(f"-I{each}" for each in own),
        )

    def text(self, kind: Kind) -> str:
        """Return the code, after an `#include` for each header that the C++ library has to supply."""
        guards = macros_for(kind)
        guards += [guard.replace("DAV", f"DAV_{_CHIPS[self._arch]}") for guard in guards]
        output = self._folder / "preprocessed"
        options = (*(f"-D{guard}" for guard in guards), "-x", "c++", str(self._path), "-o", str(output))
        diagnostics = self._run("-E", *options)
        if diagnostics and _NO_HEADER.search(diagnostics):
            diagnostics = self._run("-M", "-MG", "-MT", "all", *options)
            if diagnostics is None:
                self._stand_in(
                    shlex.split(output.read_text(errors="replace").replace("\\\n", "").replace("'", "\\'"))[
                        1:
                    ]
                )
                diagnostics = self._run("-E", *options)
        if diagnostics is not None:
            raise_if_machine_trouble(diagnostics)
            place = _PLACE.search(diagnostics)
            raise Unbuildable(
                first_error(diagnostics), Site(self._file(place[1]), int(place[2])) if place else None
            )
        text = _MARKER.sub(self._directive, output.read_text(encoding="utf-8", errors="replace"))
        text = _WITHOUT_WAITS.sub(r"\1", text)
        wanted = "".join(
            f"#if __has_include(<{name}>)\n#include <{name}>\n#else\n#error {LACKS_HEADER} {name}\n#endif\n"
            for name in dict.fromkeys(_WANTED.findall(text))
        )
        return wanted + with_last_uses(with_local_casts(text))

    def _run(self, *options: str) -> str | None:
        return run_compiler((*self._command, *options), "", self._folder, _SECONDS)

    def _stand_in(self, dependencies: Sequence[str]) -> None:
        """Write a header for each that was not found, which those with a full path were."""
        missing = [name for name in dependencies if not Path(name).is_absolute()]
        if strays := [name for name in missing if ".." in name or not re.fullmatch(r"[\w./+-]+", name)]:
            raise without_headers(strays)
        for name in missing:
            stub = self._stubs / name
            stub.parent.mkdir(parents=True, exist_ok=True)
            stub.write_text("" if _STOOD_IN_FOR.fullmatch(name) else f"#pragma ptofuzz_header {name}\n")

    def _file(self, name: str) -> Path:
        return self.files[0] if Path(name) == self._path else Path(name)

    def _directive(self, marker: re.Match[str]) -> str:
        file = self._file(codecs.escape_decode(marker[2].encode())[0].decode(errors="replace"))
        if file not in self.files:
            self.files.append(file)
        return f'#line {max(int(marker[1]), 1)} "{FILE_MARK}{self.files.index(file)}"'
