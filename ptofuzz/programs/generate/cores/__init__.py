"""Programs that span cores. All cores are written as one sequence of steps, which is then split among them.

No step waits for a later one, so that sequence is itself a schedule under which every core finishes.
"""

from ptofuzz.programs.generate.cores.program import OPS, can_write, spanning

__all__ = ["OPS", "can_write", "spanning"]
