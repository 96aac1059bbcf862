// What stands before kernels that are built on pto-isa's CPU simulator. It changes no op's result.
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <type_traits>

// The C library would print a failed assertion where nobody reads it.
#define __assert_fail ptofuzz_assert_fail

// A constrained overload wins over the simulator's own, which instantiates a thread class for each loop.
namespace pto::cpu {
template <typename Fn>
    requires true
void parallel_for_1d(std::size_t begin, std::size_t end, std::size_t, Fn fn) {
    for (std::size_t i = begin; i < end; i++) fn(i);
}
}  // namespace pto::cpu

// Forced inlining and each op's idle tracer only make the build slow.
#define always_inline unused
#define _pto_instr_trace_scope(...) *ptofuzz_no_tracer

// Its rings make threads wait for each other. The host's cores share one thread, and take turns in place of that.
#ifdef PTOFUZZ_RINGS
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>

void ptofuzz_wait(const std::function<bool()>& is_over);

namespace std {
struct ptofuzz_condition {
    void notify_all() {}
    void wait(unique_lock<mutex>& lock, const function<bool()>& is_over) {
        lock.unlock();
        if (!is_over()) ptofuzz_wait(is_over);
        lock.lock();
    }
};
}  // namespace std
#define condition_variable ptofuzz_condition
#endif

// One copy of the simulator serves both kinds of core. The runner defines a kernel's own guard macros.
#define __DAV_VEC__
#define __DAV_CUBE__
#include "pto/pto-inst.hpp"
#undef __DAV_VEC__
#undef __DAV_CUBE__
#undef condition_variable

static_assert(!std::is_same_v<bfloat16_t, half>, "ptofuzz: bf16 is f16");

// The simulator declares TCVT with a tmp tile but lacks its body. Left to the loader, that would fail a whole batch.
namespace pto {
template <class Dst, class Src, class Tmp>
    requires true
void TCVT_IMPL(Dst&, Src&, Tmp&, RoundMode, bool) {
    static_assert(sizeof(Tmp) == 0, "TCVT takes no tmp tile");
}

template <class Dst, class Src, class Tmp>
    requires true
void TCVT_IMPL(Dst& dst, Src& src, Tmp& tmp, RoundMode mode, SaturationMode, bool) {
    TCVT_IMPL(dst, src, tmp, mode, true);
}
}  // namespace pto

// The host's side of these is in pto/launch.hpp and runtime/machine.hpp of the shim.
namespace pto::shim {

struct Argument {
    void* pointer;
    int64_t integer;
    double real;

    template <class T> operator T*() const { return static_cast<T*>(pointer); }

    template <class T> operator T() const {
        if constexpr (std::is_integral_v<T>) return T(integer);
        else return T(real);
    }
};

// The simulator has no vector mask.
inline void inherit_vector_mask() {}

[[noreturn]] void trap(const char* phrase, const char* numbers, ...);
int64_t about_block(int question);
void enter_guard(bool is_cube);
void leave_guard();
[[noreturn]] void meet_foreign_guard(bool is_cube);

}  // namespace pto::shim

// The host chooses the block and the lane.
#define get_block_idx() ::pto::shim::about_block(0)
#define get_block_num() ::pto::shim::about_block(1)
#define get_subblockid() ::pto::shim::about_block(2)
#define get_subblockdim() ::pto::shim::about_block(3)

extern "C" __attribute__((visibility("default"))) void ptofuzz_launch(int64_t entry,
                                                                      const pto::shim::Argument* args);

extern "C" void ptofuzz_assert_fail(const char* condition, const char* file, unsigned line,
                                    const char*) noexcept {
    char phrase[400];
    snprintf(phrase, sizeof phrase, "the simulator asserts in %s that %s", basename(file), condition);
    pto::shim::trap(phrase, "line %u", line);
}

#ifdef PTOFUZZ_RINGS
namespace pto::shim {
void wait_in_simulator(const std::function<bool()>& is_over);
}

// A thread would have tile memory of its own. So a core that waits takes its memory along, and leaves a blank
// model, which fills itself on first use. The class cannot be moved in any other way.
inline void ptofuzz_wait(const std::function<bool()>& is_over) {
    void* model = &pto::NPUMemoryModel::Instance();
    char own[sizeof(pto::NPUMemoryModel)];
    memcpy(own, model, sizeof own);
    memset(model, 0, sizeof own);
    pto::shim::wait_in_simulator(is_over);
    pto::NPUMemoryModel::Instance().~NPUMemoryModel();
    memcpy(model, own, sizeof own);
}

inline void ptofuzz_set_up_rings(pto::NPUArch arch) {
    // The simulator asks for the number of lanes only to learn how many of them pop an unsplit entry.
    pto::cpu_sim::execution_context.subblock_dim = arch == pto::NPUArch::A5 ? 1 : 2;
    pto::cpu_sim::injected_subblock_id_hook = [] { return uint32_t(get_subblockid()); };
    pto::cpu_sim::injected_pipe_shared_state_hook = [](uint64_t ring, size_t size) {
        static std::map<std::pair<int64_t, uint64_t>, void*> states;
        void*& state = states[{get_block_idx(), ring}];
        return state = state ? state : calloc(1, size);
    };
}
#else
inline void ptofuzz_set_up_rings(pto::NPUArch) {}
#endif

// Each batch calls this as it is loaded, so that its launches inherit the memory.
inline bool ptofuzz_set_up(pto::NPUArch arch) {
    setenv("PTO_CPU_SIM_NUM_CORES", "1", 1);
    pto::NPU_MEMORY_INIT(arch);
    ptofuzz_set_up_rings(arch);
    return true;
}
