"""The C++ name of a function of the IR."""

import re

_PREFIX = "pto_fn_"

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return
    co_yield compl concept const const_cast consteval constexpr constinit continue decltype default delete do
    double dynamic_cast else enum explicit export extern false float for friend goto if inline int long
    mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch
    template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual
    void volatile while xor xor_eq
"""
_C_LIBRARY = "abort abs assert errno exit linux main offsetof std stderr stdin stdout unix"
_SURFACE = """
    AccPhase AtomicType BLayout CompactMode GlobalTensor Layout PadValue ReluPreMode RoundMode STPhase SLayout
    SaturationMode Shape Stride TFillPadMode Tile TileType dcci get_block_idx get_block_num get_subblockid
    get_subblockdim Clauses PreQuant PreRelu Saturation shim CmpMode MaskPattern MrgSortExecutedNumList
    half pipe_barrier set_flag set_mask_count set_mask_norm set_vector_mask wait_flag
    GatherAxis ScatterAxis dsb get_buf rls_buf
    Coalesce GatherOOB HistByte PrintFormat ScatterAtomicOp ScatterConflict ScatterOOB TRandomCounter
    TRandomKey cce AccToVecMode BaseShape2D MxQuantAlg QuantScaleAlg QuantType TInsertMode TLoadL2Hint
    TileShape2D VecStoreMode
    Direction FixpipeParams SyncAllMode SyncCoreType TPipe TileSplitAxis comm getFFTSMsg set_ffts_base_addr
"""
_RESERVED = frozenset(f"{_KEYWORDS} {_C_LIBRARY} {_SURFACE}".split())

_IDENTIFIER = re.compile(r"[A-Za-z](_?[A-Za-z0-9])*_?")
# Macros and ISA ops, typedefs, the emitter's variables and aliases, precisions, and the output's prefixes.
_TAKEN = re.compile(r"[A-Z0-9_]+|.*_t|v[0-9]+|[A-Z]\w+Algorithm|pto|(pto|ptoas|ptofuzz)_.*")


def cpp_symbol(name: str) -> str:
    """The name itself if that is safe, or else a mangled one that no other name maps to."""
    if _IDENTIFIER.fullmatch(name) and name not in _RESERVED and not _TAKEN.fullmatch(name):
        return name
    return _PREFIX + "".join(c if c.isascii() and c.isalnum() and c != "Z" else f"Z{ord(c):x}Z" for c in name)
