// How the host hands arguments to a kernel whose parameter types only the C++ compiler knows.
#pragma once

#include "scalars.hpp"

namespace pto::shim {

struct Argument {
    void* pointer;
    int64_t integer;
    double real;

    template <class T> operator T*() const { return static_cast<T*>(pointer); }

    template <class T> operator T() const {
        if constexpr (dtype_of<T> & (fp8 | floats | f64)) return T(real);
        else return T(integer);
    }
};

}  // namespace pto::shim

// Every batch defines this: it calls the function at which a core starts, by its number.
extern "C" __attribute__((visibility("default"))) void ptofuzz_launch(int64_t entry,
                                                                      const pto::shim::Argument* args);
