"""A tiny C program with coverage instrumentation, which branches on the words in a kernel."""

import shutil
import subprocess

import pytest

WORDS = ("pto.tneg", "pto.texp", "pto.tmatmul", "pto.tcvt", "scf.for", "scf.if", "bf16", "_of_program")
"""Each has a branch. The last is only in a call that programs share."""
_BRANCHES = "".join(f'  if (strstr(text, "{word}"))\n    found += 1;\n' for word in WORDS)
_LIBRARY = f"""\
#include <stdio.h>
#include <string.h>
static char text[1 << 22];
int _ZN4llvm4findEv(void) {{ return strlen(text) == 3 ? puts(text) : 0; }}
int look(const char *path) {{
  volatile int found = 0;
  FILE *file = fopen(path, "r");
  if (file) fread(text, 1, sizeof text - 1, file);
{_BRANCHES}  _ZN4llvm4findEv();
  return 0;
}}
"""
_MAIN = "int look(const char *);\nint main(int count, char **words) {\n  return look(words[1]);\n}\n"
_CLANG = shutil.which("clang-19") or shutil.which("clang")
BUILDS = {
    "gcc": ("gcc", "--coverage"),
    "clang": (_CLANG, "-fprofile-instr-generate", "-fcoverage-mapping"),
    "clang-gcov": (_CLANG, "--coverage"),
}


def line_of(word):
    """Return the line of `lib/look.c` that runs if a kernel has this word."""
    return _LIBRARY.splitlines().index(f'  if (strstr(text, "{word}"))') + 2


def build(folder, compiler, *flags):
    """Return a program in `folder` that loads a shared library there. Both are instrumented."""
    if compiler is None:
        pytest.skip("needs clang")
    (folder / "lib").mkdir(parents=True)
    (folder / "lib/look.c").write_text(_LIBRARY)
    (folder / "main.c").write_text(_MAIN)
    for where, words in (
        (folder / "lib", ("-shared", "-fPIC", "look.c", "-o", "liblook.so")),
        (folder, ("main.c", folder / "lib/liblook.so", "-o", "counting")),
    ):
        subprocess.run([compiler, "-w", *flags, *words], cwd=where, check=True)
    return folder / "counting"
