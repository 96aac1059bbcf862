"""Kernels on which a fault about cores shows, in the shorthand of builtin/core_shorthand.py.

Conditions are written as in exhibits.py, and %n is 5.
"""

from typing import NamedTuple

from tests.compiler.builtin.core_examples import COPY, RECEIVE, SEND, WHOLE

_FENCE = "pto.fence.barrier_all #pto.fence_scope<gm>"
_TWICE = "%d = product 0; push %d 1; %e = product 16; push %e 1"


class CoreExhibit(NamedTuple):
    kind: str
    template: str
    way: str = "entry"


CORE_EXHIBITS = {
    "second-pop-refused": CoreExhibit(
        "false-rejection",
        f"ring c2v 2x1024; cube: {_TWICE}; vector:"
        """
        %x = pop 1 vec, 8x16xf32; {{1:|free 1}}
        %y = pop 1 vec, 8x16xf32; store %y 8x16 at %halfx0; {{1:free 1|}}; free 1
        """,
    ),
    "pops-merged": CoreExhibit(
        "divergence",
        f"ring c2v 2x1024; cube: {_TWICE}; vector:"
        """
        %x = pop 1 vec, 8x16xf32; %y = pop 1 vec, {{8x16xf32|16x16xf32, valid=8x16}}
        store %x 8x16 at %halfx0; free 1; free 1
        """,
    ),
    "rings-share-slots": CoreExhibit(
        "divergence",
        """
        {{1:ring both 2x1024|ring c2v 2x1024; ring v2c 2x1024 id 1}}
        cube: %d = product 16; push %d 1; %m = pop 1 id {{1:0|1}} mat, 16x16xf32, nz; free 1 id {{1:0|1}}
        vector: %t = tile vec, 8x16xf32; load %t 8x16; push %t 1 id {{1:0|1}}
        %x = pop 1 vec, 8x16xf32; store %x 8x16 at %halfx0; free 1
        """,
    ),
    "lane-guard-dropped": CoreExhibit("race", "{{a5|a3}};" + WHOLE),
    "ring-not-reserved": CoreExhibit(
        "divergence",
        """
        ring c2v 2x1024; cube: %d = product 0; push %d 1
        vector: {{1:%t = tile vec, 8x16xf32; load %t 8x16|}}
        %x = pop 1 vec, 8x16xf32; {{1:tadd %x, %t -> %x|}}; store %x 8x16 at %halfx0; free 1
        """,
        "names",
    ),
    "pop-view-fixed-address": CoreExhibit(
        "divergence",
        f"ring c2v 2x1024; cube: {SEND}; vector:"
        """
        repeat %n {
            %x = pop 1 vec, 8x16xf32; %s = {{subview %x[%c0, %c0] 8x16|treshape %x -> vec, 8x16xf32}}
            store %s 8x16 at %minex0; free 1
        }
        """,
    ),
    "pop-valid-unset": CoreExhibit(
        "fault",
        """
        ring c2v 2x1024; cube: %d = product 0; push %d 1
        vector: %x = pop {{1:(%c8, %c16) |}}1 vec, 16x16xf32, valid={{1:?x?|8x16}}
        store %x 8x16 at %halfx0; free 1
        """,
    ),
    "pitch-from-shape": CoreExhibit(
        "divergence",
        """
        ring c2v 2x1024; cube: %d = product 0 16x{{1:8|16}}; push %d 1
        vector: %x = pop 1 vec, 8x{{1:8|16}}xf32; store %x 8x{{1:8|16}} at %halfx0; free 1
        """,
    ),
    "lane-ignored": CoreExhibit("divergence", f"ring c2v 2x1024; cube: {SEND}; vector: {RECEIVE}"),
    "drain-too-many": CoreExhibit("race", f"{{{{a3|a5}}}}; ring c2v 2x1024; cube: {SEND}; vector: {RECEIVE}"),
    "credit-early": CoreExhibit(
        "divergence", f"{{{{a5|a3}}}}; ring c2v 2x1024; cube: {SEND}; vector: {RECEIVE}"
    ),
    "guard-of-first-section": CoreExhibit(
        "fault",
        "cube: %d = product 0; vector: %t = tile vec, 8x16xf32; load %t 8x16; store %t 8x16 at %halfx0",
        "sections",
    ),
    "tput-load-unseen": CoreExhibit("race", COPY.replace("tstore %t -> %from", "{{tstore %t -> %from|}}")),
    "fence-skips-mte3": CoreExhibit(
        "race",
        f"%t = tile vec, 8x8xf32; load %t 8x8; store %t 8x8; {{{{{_FENCE}|}}}}; load %t 8x8 at 8x0",
    ),
    "foreign-pipe-barrier": CoreExhibit(
        "race", f"%t = tile vec, 8x8xf32; load %t 8x8; store %t 8x8; {{{{{_FENCE}|}}}}"
    ),
}
