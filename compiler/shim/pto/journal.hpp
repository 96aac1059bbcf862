// What ptofuzz/triage/locate puts among the lines of a kernel, to learn what each of them did.
#pragma once

#include "last_use.hpp"

namespace pto::shim {

// What follows is the work of this line. The first call turns the journal on.
void note_line(int line);
void note_tiles(std::initializer_list<MaybeTile> arguments);
void note_words(int64_t first, int64_t second);
void note_real(double number);
void note_pointer(const void* pointer);
void note_axes(const GivenAxes& axes);
void note_stored(const void* element, int size);

template <class T> void note_value(const T& value) {
    if constexpr (requires { value.is_assigned; }) {
        note_words(value.is_assigned ? value.address : -1, value.valid_rows << 32 | value.valid_cols);
    } else if constexpr (requires { value.base; }) {
        note_pointer(value.base);
    } else if constexpr (requires { value.given; }) {
        note_axes(value.given);
    } else if constexpr (requires { note_pointer(value); }) {
        note_pointer(value);
    } else if constexpr (requires { value % 2; }) {
        note_words(int64_t(value), 0);
    } else if constexpr (requires { double(value); }) {
        note_real(double(value));
    }
}

}  // namespace pto::shim
