// The element types of each elementwise op on this arch, read from the words of its row.
#pragma once

#include "scalars.hpp"

namespace pto::shim {

constexpr int up_to_32_bits = ~(int64s | f64);

constexpr struct {
    const char* word;
    int types;
} type_words[] = {{"i8", i8},     {"i16", i16},   {"i32", i32},   {"i64", i64},
                  {"ui8", u8},    {"ui16", u16},  {"ui32", u32},  {"ui64", u64},
                  {"8", int8s},   {"16", int16s}, {"32", int32s}, {"64", int64s},
                  {"f16", f16},   {"bf16", bf16}, {"f32", f32},   {"f8", fp8},
                  {"e4m3", e4m3}, {"hif8", hif8}, {"narrow", up_to_32_bits}};

// Never defined: a row that reaches it stops the build, and the error names it.
int a_row_names_an_unknown_type();

constexpr int types_named(const char* words) {
    if (*words == 0) return 0;
    if (*words == ' ') return types_named(words + 1);
    for (const auto& [word, types] : type_words) {
        int length = 0;
        while (word[length] && word[length] == words[length]) length++;
        if (!word[length] && words[length] <= ' ') return types | types_named(words + length);
    }
    return a_row_names_an_unknown_type();
}

#define PTO_ROW(NAME, FORM, A3, A5, ...) constexpr int NAME##_types = types_named(on_a5 ? A5 : A3);
#include "elementwise_table.hpp"
#undef PTO_ROW

}  // namespace pto::shim
