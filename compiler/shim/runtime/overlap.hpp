// What becomes of an op whose operands share bytes in vec. The shim reads every source before it writes, which
// the NPU does not. So a result that the NPU would get wrong is poisoned. It does not trap: the author of a
// kernel may have named the overlap, and the kernel's other outputs are then still worth comparing.
#pragma once

#include "access.hpp"

namespace pto::shim {

// When the NPU's code last reads an element of a source.
enum class Reading {
    in_step,     // for the last element of the result that lies in the same share of the rows and columns
    corner,      // for the element of the result in the same row and column
    flat,        // for the element of the result with the same number
    transposed,  // for the element of the result with row and column swapped
    first,       // before it writes any of the result
    staged,      // the same by the header, though ptoas holds that any overlap is unsafe
    again,       // after it has written the destination once
    unsettled,   // the sources disagree, or do not say
};

// What the NPU's code keeps in tmp.
enum class Scratch {
    own,     // something that it needs beside the other operands
    result,  // the result, made while the sources are still read and then copied
    staged,  // a copy or a fold of a source, which may well replace that source or become the result
};

// By rising gravity. compiler/trace.py has the same numbers.
enum class Harm { none, open, fatal };

// Forgets the last op. Reading is in step again.
void start_overlaps();

// Holds for the reads that follow, until the next op.
void set_reading(Reading reading);
// The reads that follow feed only this corner of the result, so the rest is right even if they are overwritten.
void set_fed_corner(Extent corner);

void note_read(const Grid& source);
// Call it after the write, which it may poison.
void note_write(const Grid& target);
// `storage` is the whole of tmp, as bytes. Its first block ends poisoned, unless an operand lies there.
void note_scratch(const Grid& storage, Scratch scratch);

}  // namespace pto::shim
