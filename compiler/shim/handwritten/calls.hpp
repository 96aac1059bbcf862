// The forms of ops that pto-isa has and no compiler emits.
#pragma once

namespace pto::shim::ops {

template <AccPhase Phase = AccPhase::Unspecified, class D, class L, class R>
void TMATMUL_ACC(D& dst, L& lhs, R& rhs) {
    TMATMUL_ACC<Phase>(dst, dst, lhs, rhs);
}

}  // namespace pto::shim::ops
