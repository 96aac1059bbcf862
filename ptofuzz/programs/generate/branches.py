"""Writing some of a finished kernel's loops and branches as jumps between blocks."""

from ptofuzz.programs.edit.blocks import lowered, with_own_blocks
from ptofuzz.programs.generate.builder import Builder
from ptoir.ir import Block, Op
from ptoir.rewrite import rewrite_block

_WRITTEN = frozenset({"scf.execute_region", "cf.br", "cf.cond_br", "arith.cmpi", "arith.addi"})


def with_blocks(b: Builder, body: Block) -> Block:
    if "blocks" not in b.toggles or b.profile.excluded & _WRITTEN:
        return body

    def lower(op: Op) -> list[Op]:
        return [lowered(op) if op.name in ("scf.if", "scf.for") and b.uses("blocks") else op]

    body = rewrite_block(body, lower)
    return with_own_blocks(body) if b.uses("blocks", "function") else body
