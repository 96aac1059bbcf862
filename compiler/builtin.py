"""The compiler that ships with ptofuzz."""

from collections.abc import Sequence
from pathlib import PurePath
from traceback import extract_tb

from compiler.diagnostics import Rejection
from compiler.faults import plant
from compiler.results import Compilation
from ptoir.generations import Generation
from ptoir.ir import Module
from ptoir.query import places_own_flags, uses_addresses

_TRACEBACK_FRAMES = 3


def _crash_report(error: Exception) -> str:
    frames = extract_tb(error.__traceback__)[-_TRACEBACK_FRAMES:]
    places = (f"  in {frame.name} ({PurePath(frame.filename).name}:{frame.lineno})" for frame in frames)
    return "\n".join([f"{type(error).__name__}: {error}", *places])


class BuiltinCompiler:
    def __init__(self, faults: Sequence[str] = ()) -> None:
        self._pipeline = plant(faults)

    def compile(
        self,
        module: Module,
        *,
        level: int | None = None,
        insert_sync: bool | None = None,
        filename: str = "input.pto",
        surface: Generation = "april",
    ) -> Compilation:
        """By default `addr` implies level 3, and sync is inserted unless the module places its own flags."""
        if level is None:
            level = 3 if uses_addresses(module) else 2
        if insert_sync is None:
            insert_sync = not places_own_flags(module)
        try:
            cpp = self._pipeline.run(module, level=level, sync=insert_sync, surface=surface)
            return Compilation("accepted", cpp)
        except Rejection as rejection:
            return Compilation("rejected", diagnostic=rejection.render(filename))
        except Exception as error:
            return Compilation("crashed", diagnostic=_crash_report(error))
