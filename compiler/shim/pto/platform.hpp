// What the NPU's own compiler provides: qualifiers and the arch. The runner defines the guard macros.
#pragma once

#include <cstddef>
#include <cstdint>

#define __global__
#define AICORE
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __biasbuf__

// At -O0 it is cheaper to inline a template than to emit it once for each tile type.
#define PTO_INLINE __attribute__((always_inline)) inline

namespace pto::shim {

#ifdef PTO_NPU_ARCH_A5
constexpr bool on_a5 = true;
#else
constexpr bool on_a5 = false;
#endif
constexpr bool on_a3 = !on_a5;
// The same for a template, which it then refuses only where a kernel uses it.
template <class> constexpr bool a5_has = on_a5;

template <class A, class B> constexpr bool same_type = false;
template <class A> constexpr bool same_type<A, A> = true;

}  // namespace pto::shim
