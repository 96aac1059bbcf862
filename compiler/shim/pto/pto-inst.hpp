// The PTO-ISA surface, on a CPU. Templates hold only the static rules of the NPU; the runtime does the work.
#ifndef PTOFUZZ_PTO_INST_HPP
#define PTOFUZZ_PTO_INST_HPP

#include "broadcast.hpp"
#include "control.hpp"
#include "cube.hpp"
#include "elementwise.hpp"
#include "launch.hpp"
#include "load.hpp"
#include "micro.hpp"
#include "move.hpp"
#include "reduce.hpp"
#include "slice.hpp"
#include "store.hpp"

namespace pto {
using namespace shim::ops;
}

// An unqualified call would instantiate the window's Shape and Stride, only to look for overloads in them.
#define TLOAD shim::ops::TLOAD
#define TSTORE shim::ops::TSTORE

#endif
