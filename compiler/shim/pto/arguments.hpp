// How a launch makes the tiles, windows and on-chip pointers that a kernel takes.
#pragma once

#include "launch.hpp"
#include "views.hpp"

namespace pto::shim {

// Copies a buffer into on-chip memory that no planned address reaches, and back when the launch ends.
int64_t lend_tile(TileType loc, void* buffer);

// What the NPU's cast to an integer gives: for an on-chip pointer, the offset into its space.
int64_t address_of(const void* pointer);

template <TileType Loc, class T, class Address> T* local_pointer(Address address) {
    return static_cast<T*>(tile_pointer(Loc, int64_t(address)));
}

template <class Integer, class T> Integer integer_of(T* pointer) { return address_of(pointer); }
template <class Integer> Integer integer_of(Integer integer) { return integer; }

// A compiler takes a tile as a Tile, or as a pointer to its storage.
struct TileArgument {
    TileType loc;
    void* buffer;
    int64_t valid_rows, valid_cols;

    template <class T> operator T*() const { return static_cast<T*>(tile_pointer(loc, lend_tile(loc, buffer))); }

    template <class T>
        requires requires { T::ValidRow; }
    operator T() const {
        T tile;
        if (T::ValidRow == DYNAMIC) tile.valid_rows = valid_rows;
        if (T::ValidCol == DYNAMIC) tile.valid_cols = valid_cols;
        TASSIGN(tile, lend_tile(loc, buffer));
        return tile;
    }
};

// A dense, row-major view at the start of its buffer.
struct WindowArgument {
    void* buffer;
    int64_t shape[5];

    template <class T> operator T*() const { return static_cast<T*>(buffer); }

    template <class T, class D, class S, Layout L> operator GlobalTensor<T, D, S, L>() const {
        GivenAxes sizes{5}, strides{5};
        for (int64_t axis = 4, stride = 1; axis >= 0; stride *= shape[axis--]) {
            sizes.values[axis] = shape[axis];
            strides.values[axis] = stride;
        }
        GlobalTensor<T, D, S, L> window{static_cast<T*>(buffer)};
        if constexpr (requires { window.shape.given = sizes; }) window.shape.given = sizes;
        if constexpr (requires { window.stride.given = strides; }) window.stride.given = strides;
        return window;
    }
};

}  // namespace pto::shim
