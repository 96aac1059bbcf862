// TPUT and TGET: global memory to global memory, which may be another rank's, through one or two tiles.
#pragma once

#include "load.hpp"
#include "store.hpp"

namespace pto::shim {

struct Staging {
    TileRef* first;
    TileRef* second;  // or null
    bool has_static_rows, has_static_cols;
};

void copy_between_ranks(bool is_put, const WindowRef& dst, const WindowRef& src, Staging staging,
                        AtomicType atomic);

template <AtomicType Atomic, class D, class S, class T>
PTO_INLINE void copy_through(bool is_put, D& dst, S& src, T& first, T* second) {
    static_assert(same_type<typename D::DType, typename S::DType> &&
                      same_type<typename T::DType, typename S::DType>,
                  "TPUT, TGET: the element types differ");
    static_assert(D::Kind::layout == S::Kind::layout, "TPUT, TGET: the layouts of the windows differ");
    static_assert(load_kind_rules<typename T::Kind, typename S::Kind>() &&
                  store_rules<T, D, Atomic, false, false>());
    copy_between_ranks(is_put, window_of(PTO_WINDOW(dst)), window_of(PTO_WINDOW(src)),
                       {&first, second, T::ValidRow != DYNAMIC, T::ValidCol != DYNAMIC}, Atomic);
}

}  // namespace pto::shim

namespace pto::comm {

template <AtomicType Atomic = AtomicType::AtomicNone, class D, class S, class T>
PTO_INLINE void TPUT(D& dst, S& src, T& tile) {
    shim::copy_through<Atomic, D, S, T>(true, dst, src, tile, nullptr);
}

template <AtomicType Atomic = AtomicType::AtomicNone, class D, class S, class T>
PTO_INLINE void TPUT(D& dst, S& src, T& first, T& second) {
    shim::copy_through<Atomic>(true, dst, src, first, &second);
}

template <class D, class S, class T> PTO_INLINE void TGET(D& dst, S& src, T& tile) {
    shim::copy_through<AtomicType::AtomicNone, D, S, T>(false, dst, src, tile, nullptr);
}

template <class D, class S, class T> PTO_INLINE void TGET(D& dst, S& src, T& first, T& second) {
    shim::copy_through<AtomicType::AtomicNone>(false, dst, src, first, &second);
}

}  // namespace pto::comm
