// The PTO-ISA surface, on a CPU. Templates hold only the static rules of the NPU; the runtime does the work.
#ifndef PTOFUZZ_PTO_INST_HPP
#define PTOFUZZ_PTO_INST_HPP

#include "arguments.hpp"
#include "bitwise.hpp"
#include "broadcast.hpp"
#include "columns.hpp"
#include "compound.hpp"
#include "control.hpp"
#include "cube.hpp"
#include "elementwise.hpp"
#include "extrema.hpp"
#include "last_use.hpp"
#include "hints.hpp"
#include "indexed.hpp"
#include "journal.hpp"
#include "launch.hpp"
#include "load.hpp"
#include "mask.hpp"
#include "micro.hpp"
#include "move.hpp"
#include "move_modes.hpp"
#include "paired.hpp"
#include "partial.hpp"
#include "patterns.hpp"
#include "power.hpp"
#include "quantize.hpp"
#include "rearrange.hpp"
#include "reduce.hpp"
#include "remote.hpp"
#include "rings.hpp"
#include "scaled.hpp"
#include "signals.hpp"
#include "slice.hpp"
#include "sort.hpp"
#include "store.hpp"

namespace pto {
using namespace shim::ops;
}

// An unqualified call would instantiate the window's Shape and Stride, only to look for overloads in them.
#define TLOAD shim::ops::TLOAD
#define TSTORE shim::ops::TSTORE

#endif
