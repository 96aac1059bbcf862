// Ops that are called for what they do beside the data: prefetching and printing. Nothing is printed here.
#pragma once

#include "views.hpp"

namespace pto {
enum class PrintFormat { Width8_Precision4, Width8_Precision2, Width10_Precision6 };
}

namespace cce {
template <class... Values> void printf(const char*, Values...) {}
}  // namespace cce

namespace pto::shim {

void prefetch(const TileRef& dst, const WindowRef& src);
void wait_to_print();
void print_through(const TileRef& src, void* tmp);

constexpr int printable_types = integers | f16 | f32 | f64;

}  // namespace pto::shim

namespace pto::shim::ops {

template <class G> PTO_INLINE void TPREFETCH(TileRef& dst, G& src) {
    prefetch(dst, window_of(PTO_WINDOW(src)));
}

// pto-isa declares TPRINT only under -D_DEBUG, which ptoas's manual tells users to pass.
template <PrintFormat Format = PrintFormat::Width8_Precision4, class S> PTO_INLINE void TPRINT(S&) {
    static_assert(dtype_of<typename S::DType> & printable_types, "TPRINT: the element type is not supported");
    if constexpr (requires { S::loc; }) {
        static_assert(S::is_vec, "TPRINT: a tile outside vec needs tmp");
        PTO_NEEDS_VALID("TPRINT", S::has_valid);
    }
    wait_to_print();
}

template <PrintFormat Format = PrintFormat::Width8_Precision4, class S, class G>
PTO_INLINE void TPRINT(Operand<S>& src, G& tmp) {
    static_assert(S::dtype & printable_types, "TPRINT: the element type is not supported");
    static_assert(S::is_vec || S::is_acc || (S::is_mat && on_a3),
                  "TPRINT: there is no print from this space");
    PTO_NEEDS_VALID("TPRINT", S::has_valid);
    print_through(src, tmp.base);
}

}  // namespace pto::shim::ops
