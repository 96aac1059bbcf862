"""Kernels for a cube and its lanes, built op by op."""

import numpy as np

from ptoir.ir import Block, Function, Module, make_op
from ptoir.types import F16, F32, I32, I64, INDEX, Pointer, Tile
from reference.geometry.tiles import LAYOUTS
from tests.reference.interpreter.kernels import Kernel


def tile_type(shape, element=F32, loc="vec", layout="ND", valid=None):
    return Tile(loc, element, shape, valid or shape, *LAYOUTS[layout], 1024 if loc == "acc" else 512)


def numbers(rows, cols):
    """From 1 up, since the sign of a product's zero is open."""
    return np.arange(rows * cols).reshape(rows, cols) + 1


class Core(Kernel):
    def index(self, query):
        return self.op("arith.index_cast", INDEX, src=self.op(query, I64))

    def times(self, value, factor, plus=0):
        product = self.op("arith.muli", INDEX, lhs=value, rhs=self.constant(factor))
        return self.op("arith.addi", INDEX, lhs=product, rhs=self.constant(plus))

    def on_lane(self, lane):
        return self.when(self.compare("eq", self.index("get_subblock_idx"), lane))

    def part(self, pointer, sizes, number=0):
        """One of a buffer's consecutive windows of these sizes."""
        start = self.times(self.constant(number), sizes[0] * sizes[1])
        return self.window(self.op("addptr", pointer.type, src=pointer, offset=start), sizes)

    def put(self, tile, pointer, number=0, attrs=None, sizes=None):
        self.op("tstore", None, attrs, src=tile, dst=self.part(pointer, sizes or tile.tile.valid, number))

    def get(self, pointer, sizes, number=0, **options):
        tile = self.tile(sizes, pointer.pointer.element, shape=sizes, **options)
        self.op("tload", src=self.part(pointer, sizes, number), dst=tile)
        return tile

    def product(self, left):
        """An accumulator that holds the numbers of a mat tile, multiplied by an identity."""
        (rows, cols), element = left.tile.shape, left.tile.element
        staged = self.load(np.eye(cols), element, shape=(cols, cols), loc="mat", layout="NZ")
        layout = "ZZ" if self.arch == "a3" else "NZ"
        factors = {
            "lhs": self.tile((rows, cols), element, shape=(rows, cols), loc="left", layout=layout),
            "rhs": self.tile((cols, cols), element, shape=(cols, cols), loc="right", layout="ZN"),
        }
        self.op("tmov", src=left, dst=factors["lhs"])
        self.op("tmov", src=staged, dst=factors["rhs"])
        acc = self.tile(
            (rows, cols), F32 if element.is_float else I32, shape=(rows, cols), loc="acc", layout="NZ"
        )
        self.op("tmatmul", dst=acc, **factors)
        return acc

    def accumulator(self, matrix, element=F16):
        return self.product(self.load(matrix, element, shape=matrix.shape, loc="mat", layout="NZ"))

    def flag(self, name, pipe, number, **attrs):
        self.op(f"pto.{name}", None, {"pipe": f"PIPE_{pipe}", "flag_id": number, **attrs})

    def barrier(self):
        self.op("barrier", None, {"pipe": "PIPE_ALL"})


class Lanes(Core):
    """A kernel with only vector code."""

    @property
    def module(self):
        return Module((function(self, "kernel", "vector"),), self.arch)

    def after(self, pointer, **options):
        """The numbers in a buffer after the first run, with None for an undefined one."""
        return self.output(pointer, suggestions=[{}], **options).known()

    def store_scalar(self, value):
        """Several cores would race on the marker of `output`, which no test here needs."""


def function(core, name, kind):
    return Function(name, Block((*core.ops, make_op("func.return")), tuple(core.args)), kernel_kind=kind)


class Pair(Lanes):
    """It is its own vector function, and `cube` has the same arguments."""

    def __init__(self, arch="a3"):
        super().__init__(arch)
        self.cube = Core(arch)
        self.cube.args, self.cube.fixed = self.args, self.fixed

    @property
    def module(self):
        return Module((function(self.cube, "k_aic", "cube"), function(self, "k_aiv", "vector")), self.arch)

    def ring(self, dir_mask=1, slot_size=2048, slot_num=2, *, room=None, area=None, base=None, **attrs):
        """Reserve the slots of a tile ring, and open it at both ends."""
        buffers = {self: {}, self.cube: {}}
        for bit, way, owner, space in ((1, "c2v", self, "vec"), (2, "v2c", self.cube, "mat")):
            if dir_mask & bit:
                name = f"{way}{attrs.get('id', 0)}"
                reserved = {"name": name, "size": room or slot_size * slot_num, "location": space}
                reserved |= {"auto": True} if base is None else {"auto": False, "base": base}
                imported = {"name": name, "peer_func": "k_aiv" if owner is self else "k_aic"}
                for core in buffers:
                    op = (
                        ("reserve_buffer", I32, reserved)
                        if core is owner
                        else ("import_reserved_buffer", I32, imported)
                    )
                    buffers[core][f"{way}_consumer_buf"] = core.op(*op)
        area = area or (self.argument(Pointer(F32)) if self.arch == "a3" else None)
        attrs |= {"dir_mask": dir_mask, "slot_size": slot_size, "slot_num": slot_num}
        for core, name in ((self.cube, "aic"), (self, "aiv")):
            gm = area(core) if callable(area) else area
            core.op(f"{name}_initialize_pipe", None, dict(attrs), gm_slot_buffer=gm, **buffers[core])
        return area

    def push(self, acc, split=0, **attrs):
        self.cube.op("tpush_to_aiv", None, {"split": split, **attrs}, src=acc)

    def pop(self, kind, split=0, **operands):
        return self.op("tpop_from_aic", kind, {"split": split}, **operands)

    def free(self, split=0):
        self.op("tfree_from_aic", None, {"split": split})
