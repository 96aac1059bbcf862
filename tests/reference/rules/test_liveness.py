"""The reference has its own list of what an op only writes, which must agree with the table's."""

from dataclasses import replace

import pytest

from ptoir.ir import Block, make_op
from ptoir.op_table.columns import WRITTEN_ROLES
from reference.rules.liveness import allocations
from tests.compiler.builtin.shorthand import kernel


@pytest.mark.parametrize("role", ["src", *WRITTEN_ROLES])
def test_old_contents_are_needed_only_by_an_op_that_reads_them(role):
    (function,) = kernel("%x = window %src 1x8; %a = tile vec, 1x8xf32; tload %x -> %a", "src:*f32").functions
    *ops, load, end = function.body.ops
    body = Block((*ops, load, make_op("pto.tquant.mx", **{role: load["dst"]}), end))
    (tile,) = allocations(replace(function, body=body))
    assert any(tile.needed()) == (role == "src")
