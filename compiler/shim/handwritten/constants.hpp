// The sizes that pto-isa names, and its helpers for rounding up to them.
#pragma once

#include <cstdint>

#define EVENT_ID_MAX 8
#define PTO_DIV_ROUNDUP(X, Y) (((X) + (Y) - 1) / (Y))
#define PTO_CEIL(X, Y) (PTO_DIV_ROUNDUP(X, Y) * (Y))

namespace pto {

constexpr int BLOCK_BYTE_SIZE = 32, BLOCK_LEN = 16, REPEAT_BYTE = 256, REPEAT_MAX = 255,
              REPEAT_STRIDE_MAX = 255;
constexpr uint64_t BLOCK_MAX_PER_REPEAT = 8, MASK_LEN = 64;
constexpr uint32_t TMP_UB_OFFSET = 184 << 10, TMP_UB_SIZE = 8 << 10;
constexpr int CUBE_BLOCK_SIZE = 512, C0_SIZE_BYTE = 32, ACC_C0_SIZE = 16, FRACTAL_NZ_ROW = 16,
              FRACTAL_ZZ_ROW = 16;
constexpr int MX_ROW_LEN = 16, MX_COL_LEN = 2, MX_BLOCK_SIZE = 32;
constexpr int32_t SYNCALL_SOFT_WORKSPACE_INT32 = 16;

namespace TileConfig {
constexpr int alignedSize = 32, fixedRowSize = 16, fixedColSize = 16, fixedMxRowSize = 16, fixedMxColSize = 2;
constexpr int fractalABSize = 512, fractalCSize = 1024, fractalMxSize = 32;
}  // namespace TileConfig

namespace GlobalTensorDim {
constexpr int DIM_0 = 0, DIM_1 = 1, DIM_2 = 2, DIM_3 = 3, DIM_4 = 4, TOTAL_DIM = 5;
}

constexpr int32_t CeilDivision(int32_t number, int32_t unit) {
    return unit ? PTO_DIV_ROUNDUP(number, unit) : 0;
}
constexpr uint32_t CeilAlignment(uint32_t number, uint32_t unit) { return unit ? PTO_CEIL(number, unit) : 0; }

}  // namespace pto
