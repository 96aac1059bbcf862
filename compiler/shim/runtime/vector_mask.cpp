// The ISA's ops expect the normal mode and a full mask, and put both back where they change them. Most set a
// mask of their own on some paths only, chosen by the shapes, so they are held to what their other paths
// need.
#include "vector_mask.hpp"

#include <algorithm>
#include <string_view>

#include "../pto/control.hpp"
#include "cores.hpp"

namespace pto::shim {
namespace {

// `inherited` is whatever the kernel before this one left.
enum class MaskSetting { expected, other, inherited };

struct VectorMask {
    MaskSetting mode = MaskSetting::expected, bits = MaskSetting::expected;
};
PerCore<VectorMask> vector_masks;

// These set the mode and the bits on every path.
constexpr std::string_view ops_with_own_mask[] = {
    "TCI",   "TCMP",   "TCMPS",   "TCOLARGMAX",  "TCOLARGMIN", "TEXPANDS", "TFILLPAD",
    "TFMOD", "TFMODS", "TGATHER", "TREM",        "TREMS",      "TROWPROD", "TSCATTER",
    "TSEL",  "TSELS",  "TTRI",    "TPARTARGMAX", "TPARTARGMIN", "TDEQUANT"};

// These use instructions that take no mask, and set their own on any path that needs one.
constexpr std::string_view ops_without_mask[] = {"TCOLEXPAND", "TCOLSUM", "TCONCAT", "TEXTRACT",
                                                 "TGATHERB",   "TINSERT", "TMOV",    "TMRGSORT",
                                                 "TROWEXPAND", "TSORT32", "TTRANS"};

}  // namespace

void enter_vector_op(const char* op) {
    auto& [mask_mode, mask_bits] = vector_masks[machine.core];
    if ((mask_mode == MaskSetting::expected && mask_bits == MaskSetting::expected) || machine.is_a5) return;
    if (std::ranges::count(ops_without_mask, op)) return;
    if (std::ranges::count(ops_with_own_mask, op)) {
        mask_mode = mask_bits = MaskSetting::expected;
        return;
    }
    if (mask_mode == MaskSetting::other) trap("the vector mask is in count mode", "%s", "set_mask_count");
    if (mask_bits == MaskSetting::other) trap("the vector mask is not full", "%s", "set_vector_mask");
    trap("the vector mask has not been reset", "no %s",
         mask_mode == MaskSetting::inherited ? "set_mask_norm" : "set_vector_mask");
}

void inherit_vector_mask() { vector_masks[machine.core] = {MaskSetting::inherited, MaskSetting::inherited}; }

}  // namespace pto::shim

void set_mask_norm() { pto::shim::vector_masks->mode = pto::shim::MaskSetting::expected; }
void set_mask_count() { pto::shim::vector_masks->mode = pto::shim::MaskSetting::other; }

void set_vector_mask(uint64_t high, uint64_t low) {
    using enum pto::shim::MaskSetting;
    pto::shim::vector_masks->bits = (high & low) == ~uint64_t(0) ? expected : other;
}
