// The enumerations that emitted code names.
#pragma once

#include "platform.hpp"

namespace pto {

enum class TileType : uint8_t { Vec, Mat, Left, Right, Acc, Bias, Scaling, ScaleLeft, ScaleRight };
enum class BLayout { RowMajor, ColMajor };
enum class SLayout { NoneBox, RowMajor, ColMajor };
enum class Layout { ND, DN, NZ, MX_A_ZZ, MX_B_NN };
enum class PadValue : uint8_t { Null, Zero, Max, Min };
enum class CompactMode : uint8_t { Null, Normal, RowPlusOne };

enum class RoundMode { CAST_NONE, CAST_RINT, CAST_ROUND, CAST_FLOOR, CAST_CEIL, CAST_TRUNC, CAST_ODD };
enum class SaturationMode { ON, OFF };
enum class AtomicType { AtomicNone, AtomicAdd };
enum class ReluPreMode { NoRelu, NormalRelu };
enum class AccToVecMode { SingleModeVec0, SingleModeVec1, DualModeSplitM, DualModeSplitN };
enum class TFillPadMode { Normal, InPlace, Expand };
enum class CmpMode { EQ, NE, LT, LE, GT, GE };
enum class MaskPattern { P0101, P1010, P0001, P0010, P0100, P1000, P1111 };
enum class GatherAxis { GATHER_ROW, GATHER_COL };
enum class ScatterAxis { SCATTER_ROW, SCATTER_COL };

// A hint to the L2 cache changes no value.
enum class TLoadL2Hint { NotAllocKeep };

// Phases only order the cube against its output pipe, and every algorithm here rounds once.
enum class STPhase { Unspecified, Partial, Final };
enum class AccPhase { Unspecified, Unknown = Unspecified, Partial, Final };
enum class DivAlgorithm { DEFAULT, HIGH_PRECISION };
enum class ExpAlgorithm { DEFAULT, HIGH_PRECISION };
enum class FmodAlgorithm { DEFAULT, HIGH_PRECISION };
enum class FmodSAlgorithm { DEFAULT, HIGH_PRECISION };
enum class LogAlgorithm { DEFAULT, HIGH_PRECISION };
enum class RecipAlgorithm { DEFAULT, HIGH_PRECISION };
enum class RemAlgorithm { DEFAULT, HIGH_PRECISION };
enum class RemSAlgorithm { DEFAULT, HIGH_PRECISION };
enum class RsqrtAlgorithm { DEFAULT, HIGH_PRECISION };
enum class SqrtAlgorithm { DEFAULT, HIGH_PRECISION };

constexpr int DYNAMIC = -1;

}  // namespace pto
