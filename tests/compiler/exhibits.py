"""Kernels on which a planted fault shows, in the shorthand of the builtin compiler's tests.

`{{a|b}}` is a condition of the fault: `a` meets it and `b` does not. `{{1:a|b}}` is one that spans several
places. `load %t WINDOW` reads %src, and `store %t WINDOW` writes %dst. %n is 2 at run time.
"""

import re
from typing import NamedTuple

from ptofuzz.execute.trial import Case
from tests.compiler.builtin.shorthand import kernel

_CONDITION = re.compile(r"\{\{(?:(\d):)?(.*?)\|(.*?)\}\}")


def _with_transfers(body):
    body = re.sub(r"\bload (%\w+) ([^;\n]+)", r"\1_in = window %src \2; tload \1_in -> \1", body)
    return re.sub(r"\bstore (%\w+) ([^;\n]+)", r"\1_out = window %dst \2; tstore \1 -> \1_out", body)


def variants(template):
    """The text that meets every condition, then one without each."""

    def without(missing):
        return _CONDITION.sub(lambda m: m[3] if (m[1] or m.start()) == missing else m[2], template)

    conditions = dict.fromkeys(m[1] or m.start() for m in _CONDITION.finditer(template))
    return [without(missing) for missing in (None, *conditions)]


class Exhibit(NamedTuple):
    kind: str
    template: str
    element: str = "f32"
    arch: str = "a3"

    def cases(self):
        args = f"src:*{self.element} dst:*{self.element} n:index"
        modules = (kernel(_with_transfers(body), args, self.arch) for body in variants(self.template))
        return [Case(module, fixed={"n": 2}) for module in modules]


EXHIBITS = {
    "operands-need-same-shape": Exhibit(
        "false-rejection",
        """
        %a = tile vec, 8x8xf32; load %a 8x8
        %b = tile vec, 8x{{16|8}}xf32, valid=8x8; load %b 8x8
        tadd %a, %b -> %a; store %a 8x8
        """,
    ),
    "dynamic-axis-hides-window": Exhibit(
        "verifier-escape",
        """
        %t = tile {{1:valid_row = %n : |}}vec, 8x16xf32, valid={{1:?|2}}x16
        load %t 2x{{8|16}}; store %t 2x16
        """,
    ),
    "padded-dn-inferred-nd": Exhibit(
        "false-rejection",
        """
        %t = tile vec, 16x8xf32, dn
        load %t 16x8 strides 1x{{32|16}}{{| layout dn}}; store %t 16x8 strides 1x16
        """,
    ),
    "nz-inferred-from-shape": Exhibit(
        "false-rejection",
        """
        %t = tile vec, 32x{{2:8|16}}xf32, valid={{1:32|16}}x{{2:8|16}}
        load %t {{1:2x|}}16x{{2:8|16}}{{| layout nd}}; store %t {{1:32|16}}x{{2:8|16}}
        """,
    ),
    "subset-valid-stale": Exhibit(
        "fault",
        """
        %t = tile valid_row = {{%c5|%c8}} valid_col = %c8 : vec, 8x8xf32, valid=?x?
        pto.set_validshape %t, %c8, %c8 : $t; load %t 8x8
        %s = subset %t[{{%c4|%c0}}, %c0] 4x8 -> vec, 4x8xf32, valid=?x?; store %s 4x8
        """,
    ),
    "dn-axes-not-canonicalized": Exhibit(
        "false-rejection",
        """
        %t = tile mat, 16x16xf32, {{1:zn|nz}}
        load %t {{16x1|1x16}}x16 strides {{1:1x1x16 layout dn|16x16x1}}
        """,
    ),
    "store-attributes-dropped": Exhibit(
        "divergence",
        """
        %t = tile vec, 8x8xf32; load %t 8x8
        %w = window %dst 8x8; tstore %t -> %w{{ {atomicType = #pto<atomic_type atomic_add>}|}}
        """,
    ),
    "back-edge-not-live": Exhibit(
        "divergence",
        """
        %a = tile vec, 8x8xf32; load %a 8x8
        scf.for %i = %c0 to {{%n|%c1}} step %c1 {
          {{1:store %a 8x8|}}
          %b = tile vec, 8x8xf32; load %b 8x8 strides 16x1; store %b 8x8 strides 16x1
          {{1:|store %a 8x8}}
        }
        """,
    ),
    "alias-not-live": Exhibit(
        "divergence",
        """
        %a = tile vec, 8x8xf32; load %a 8x8
        %u = {{treshape %a -> vec, 8x8xf32|subset %a[%c0, %c0] 8x8}}
        {{%b = tile vec, 8x8xf32; load %b 8x8 strides 16x1|}}
        store %u 8x8
        """,
    ),
    "branch-result-not-live": Exhibit(
        "divergence",
        """
        %a = tile vec, 8x8xf32; load %a 8x8
        %p = arith.cmpi eq, %n, %c0 : index; let %y like %a
        %y = scf.if %p -> ($a) {; scf.yield %a : $a; } else {; scf.yield %a : $a; }
        {{%b = tile vec, 8x8xf32; load %b 8x8 strides 16x1|}}
        store {{%y|%a}} 8x8
        """,
    ),
    "first-valid-dropped": Exhibit(
        "fault",
        """
        %t = tile valid_row = %c{{1:4|8}} valid_col = %c8 : vec, 8x8xf32, valid=?x?
        {{|pto.set_validshape %t, %c4, %c8 : $t}}
        load %t {{1:4|8}}x8
        {{2:pto.set_validshape %t, %c2, %c8 : $t|}}
        store %t {{2:2|4}}x8
        """,
    ),
    "offset-in-32-bits": Exhibit(
        "divergence",
        """
        %t = tile vec, 1x32xi8
        let %v like !pto.tensor_view<?x?xi8>; let %w like !pto.partition_tensor_view<1x32xi8>
        %v = pto.make_tensor_view %src, shape = [%c70000, %c32], strides = [%c65536, %c1] : $v
        %w = pto.partition_view %v, offsets = [%c{{66000|60000}}, %c0], sizes = [%c1, %c32] : $v -> $w
        tload %w -> %t; store %t 1x32
        """,
        element="i8",
    ),
    "outer-strides-dense": Exhibit(
        "divergence",
        "%t = tile vec, 8x8xf32; load %t {{2x2|1x4}}x2x8 strides {{64|32}}x16x8x1; store %t 8x8",
    ),
    "subtile-loses-stride": Exhibit(
        "divergence",
        """
        %t = tile vec, 8x16xf32; load %t 8x16
        %s = subset %t[%c0, %c0] {{1:4|1}}x{{2:8|16}}; store %s {{1:4|1}}x{{2:8|16}}
        """,
    ),
    "column-offset-by-valid-rows": Exhibit(
        "divergence",
        """
        %t = tile vec, 16x16xf32, valid={{1:8|16}}x16{{2:, dn|}}; load %t {{1:8|16}}x16{{2: strides 1x16|}}
        %at = arith.muli %n, %c4 : index
        %s = subset %t[%c0, {{%at|%c8}}] 8x8; store %s 8x8{{2: strides 1x8|}}
        """,
    ),
    "acc-stride-from-valid-rows": Exhibit(
        "divergence",
        """
        %ma = tile mat, 32x16xf32, nz; load %ma 32x16
        %mb = tile mat, 16x32xf32, nz; load %mb 16x32
        %l = tile left, 32x16xf32, nz; tmov %ma -> %l
        %r = tile right, 16x32xf32, zn; tmov %mb -> %r
        %d = tile acc, 32x32xf32, acc_nz; tmatmul %l, %r -> %d
        %s = subview %d[%c0, %c0] 32x32 -> acc, 32x32xf32, valid={{1:16|32}}x{{2:32|16}}, acc_nz
        %v = tile vec, {{1:16|32}}x{{2:32|16}}xf32; tmov %s -> %v; store %v {{1:16|32}}x{{2:32|16}}
        """,
        arch="a5",
    ),
    "compact-dropped": Exhibit(
        "divergence",
        """
        %ma = tile mat, {{1:32|16}}x16xf32, valid=16x16, nz; load %ma 16x16
        %mb = tile mat, 16x{{2:32|16}}xf32, nz; load %mb 16x{{2:32|16}}
        %l = tile left, {{1:32|16}}x16xf32, valid=16x16, zz; tmov %ma -> %l
        %r = tile right, 16x{{2:32|16}}xf32, zn; tmov %mb -> %r
        %d = tile acc, {{1:32|16}}x{{2:32|16}}xf32, valid=16x{{2:32|16}}, acc_nz, compact=1
        tmatmul %l, %r -> %d; store %d 16x{{2:32|16}}
        """,
    ),
    "byte-tail-not-padded": Exhibit(
        "divergence",
        """
        %t = tile vec, 2x64xi8, valid=2x{{1:40|8}}; load %t 2x{{1:40|8}}
        %p = tile vec, 2x64xi8, pad=2; tfillpad %t -> %p; store %p 2x64
        """,
        element="i8",
    ),
    "loop-assumed-to-run": Exhibit(
        "race",
        """
        %a = tile addr = %q0 : vec, 8x8xf32; %b = tile addr = %q256 : vec, 8x8xf32; load %a 8x8
        scf.for %i = {{%c2|%c0}} to %n step %c1 {
          load %b 8x8; {{tabs %b -> %b|}}
        }
        tabs %a -> %a; store %a 8x8
        """,
    ),
    "back-edge-unsynced": Exhibit(
        "race",
        """
        %a = tile vec, 8x8xf32
        scf.for %i = %c0 to {{%n|%c1}} step %c1 {; load %a 8x8; store %a 8x8; }
        """,
    ),
    "else-arm-unsynced": Exhibit(
        "race",
        """
        %a = tile vec, 8x8xf32; load %a 8x8
        %p = arith.cmpi eq, %n, %c0 : index
        scf.if %p {; {{|tneg %a -> %a}}; } else {; tabs %a -> %a; }
        store %a 8x8
        """,
    ),
    "ids-exhausted": Exhibit(
        "race",
        "".join(f"%t{i} = tile vec, 8x8xf32; load %t{i} 8x8; " for i in range(9))
        + "".join(f"store %t{i} 8x8; " for i in range(8))
        + "{{store %t8 8x8|}}",
    ),
    "vector-barrier-dropped": Exhibit(
        "race", "%a = tile vec, 8x8xf32; load %a 8x8; tabs %a -> %a; {{tneg %a -> %a; |}}store %a 8x8"
    ),
    "overlap-needs-same-start": Exhibit(
        "race",
        """
        %a = tile addr = %q0 : vec, 8x8xf32; load %a 8x8; store %a 8x8
        %b = tile addr = %q{{128|0}} : vec, 8x8xf32; load %b 8x8
        """,
    ),
    "fp-op-unsynced": Exhibit(
        "race",
        """
        %m = tile mat, 16x16xf16, nz; load %m 16x16
        %l = tile left, 16x16xf16, nz; tmov %m -> %l
        %r = tile right, 16x16xf16, zn; tmov %m -> %r
        %d = tile acc, 16x16xf32, acc_nz; tmatmul %l, %r -> %d
        %f = tile scaling, 1x16xui64
        %w = window %dst 16x16; {{tstore_fp %d, %f|tstore %d}} -> %w
        %v = tile vec, 16x16xf16; load %v 16x16; store %v 16x16
        """,
        element="f16",
        arch="a5",
    ),
    "gm-unsynced": Exhibit(
        "race",
        """
        %a = tile addr = %q0 : vec, 8x8xf32; load %a 8x8; store %a 8x8
        %b = tile addr = %q256 : vec, 8x8xf32; %w = window {{%dst|%src}} 8x8; tload %w -> %b
        """,
    ),
    "scaling-move-on-mte1": Exhibit(
        "race",
        """
        %a = tile vec, 1x16xui64; load %a 1x16; store %a 1x16
        %m = tile mat, 1x16xui64; load %m 1x16
        %f = tile scaling, 1x16xui64; {{tmov %m -> %f|}}
        """,
        element="ui64",
    ),
    "converted-in-place": Exhibit(
        "divergence",
        """
        %a = tile vec, {{1:8|2}}x16xf16; load %a {{1:8|2}}x16
        %b = tile vec, {{1:8|2}}x16x{{f32|i16}}; tcvt %a -> %b
        {{|tneg %a -> %a}}
        %c = tile vec, {{1:8|2}}x16xf16; tcvt %b -> %c; store %c {{1:8|2}}x16
        """,
        element="f16",
    ),
    "gap-too-small": Exhibit(
        "divergence",
        """
        %a = tile vec, 8x8xf32; load %a 8x8
        %b = tile vec, 8x8xf32; load %b 8x8 strides 16x1
        {{1:store %a 8x8|}}
        %c = tile vec, {{2:16|8}}x8xf32; load %c {{2:16|8}}x8
        {{1:|store %a 8x8}}
        store %b 8x8
        """,
    ),
    "subtile-not-live": Exhibit(
        "divergence",
        """
        %a = tile vec, 8x8xf32; load %a 8x8
        %u = {{subset %a[%c0, %c0] 8x8|treshape %a -> vec, 8x8xf32}}
        {{%b = tile vec, 8x8xf32; load %b 8x8 strides 16x1|}}
        store %u 8x8
        """,
    ),
}
