// a3's vector mask: a mode and 128 bits that outlast an op, and a kernel. a5 has predicates in its place.
#pragma once

namespace pto::shim {

// Traps if the op that starts on the vector pipe relies on a mask that it does not find.
void enter_vector_op(const char* op);

}  // namespace pto::shim
