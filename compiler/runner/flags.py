"""The options with which g++ and clang++ build the host, the precompiled headers and kernels."""

from compiler.runner.cxx import Cxx

EXACT_FLAGS = ("-fwrapv", "-ffp-contract=off", "-fno-strict-aliasing", "-fsigned-char", "-pipe")
"""With these, arithmetic means the same on every machine."""

_COMMON_FLAGS = ("-std=c++20", *EXACT_FLAGS)
HOST_FLAGS = (*_COMMON_FLAGS, "-O2", "-ftree-vectorize", "-rdynamic")
LINK_FLAGS = ("-shared", "-nostdlib", "-s", "-lgcc")
"""The host supplies the runtime and the C library when it loads a batch."""

_KERNEL_FLAGS = (
    *_COMMON_FLAGS,
    *("-O0", "-w", "-fPIC", "-fvisibility=hidden", "-fno-exceptions", "-fno-rtti", "-fno-stack-protector"),
    *("-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fomit-frame-pointer"),
)
# Each of these spares g++ some analysis, or collections of its own garbage.
_GCC_FLAGS = ("-fno-lifetime-dse", "-fstack-reuse=none", "--param=ggc-min-heapsize=400000")
_GCC_KERNEL_FLAGS = (
    *("-fno-keep-static-consts", "-ftrack-macro-expansion=0", "-fno-weak"),
    *("-fno-ira-share-spill-slots", "-fno-ira-share-save-slots"),
)
# The errors of a whole batch are read. A quoted line of source could pass for one.
_CLANG_FLAGS = ("-ferror-limit=0", "-fno-caret-diagnostics", "-fno-crash-diagnostics", "-fbracket-depth=2048")
# clang would refuse a precompiled header whose sources have been touched. The cache's key already covers
# their text, and the header holds copies of them.
_CLANG_KERNEL_FLAGS = ("-Xclang", "-fno-validate-pch")
_CLANG_HEADER_FLAGS = ("-Xclang", "-fmodules-embed-all-files", "-fpch-instantiate-templates")
# Only x86 traps by itself. runtime/host.cpp has the function that this check calls.
_DIVISION_CHECK = "-fsanitize=integer-divide-by-zero"


def family_flags(cxx: Cxx) -> tuple[str, ...]:
    """Return the options that only this kind of compiler has, for kernels on any runtime."""
    return _CLANG_FLAGS if cxx.is_clang else _GCC_FLAGS


def kernel_flags(cxx: Cxx) -> tuple[str, ...]:
    """Return the options for kernels on the shim."""
    return (
        *_KERNEL_FLAGS,
        *family_flags(cxx),
        *(_CLANG_KERNEL_FLAGS if cxx.is_clang else _GCC_KERNEL_FLAGS),
        *(() if cxx.machine.startswith("x86_64") else (_DIVISION_CHECK,)),
    )


def header_flags(cxx: Cxx) -> tuple[str, ...]:
    """Return what precompiling a header needs beside the options of the kernels that use it."""
    return _CLANG_HEADER_FLAGS if cxx.is_clang else ()
