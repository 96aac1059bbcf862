// Arithmetic on single elements. Floats are computed in double and rounded once; integers wrap.
#pragma once

#include "../pto/elementwise.hpp"
#include "access.hpp"

namespace pto::shim {

// For floats of at most 32 bits.
float to_float(Dtype dtype, Bits bits);
Bits from_double(Dtype dtype, double value);

// An integer result may have stray bits above its width, which a write drops.
Bits apply(Arithmetic how, Dtype dtype, Bits lhs, Bits rhs);
Bits apply(Arithmetic how, Dtype dtype, Bits operand);
Matrix apply(Arithmetic how, Dtype dtype, Matrix lhs, const Matrix& rhs);

bool holds(CmpMode mode, Dtype dtype, Bits lhs, Bits rhs);

}  // namespace pto::shim
