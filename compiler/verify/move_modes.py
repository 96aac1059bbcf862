"""The rule on the attributes that choose a mode of tmov, textract or tinsert."""

from compiler.flow import Flow
from compiler.storage import tile_format
from compiler.verify.rule import Rules, pto
from ptoir.ir import Op

RULES = Rules()


@RULES.add("move-mode", *pto("tmov textract tinsert"))
def _mode(flow: Flow, op: Op) -> str | None:
    source, target = op["src"].tile, op["dst"].tile
    if "grpAxis" in op.attrs:
        return "takes grpAxis only with a tmp in vec"
    if "tinsertMode" in op.attrs and (source.loc, tile_format(source), target.loc) != ("vec", "nz", "mat"):
        return f"takes tinsertMode only from NZ in vec to mat, but got {source} and {target}"
    cores = op.attrs.get("accToVecMode", "")
    if cores and (source.loc, target.loc) != ("acc", "vec"):
        return f"takes accToVecMode only from acc to vec, but got {source.loc} and {target.loc}"
    converts = "fp" in op.roles or "quant" in op.roles or target.element.size < source.element.size
    if cores.startswith("dual") and (converts or tile_format(target) == "dn"):
        return f"cannot convert or write DN in {cores}"
    return None
