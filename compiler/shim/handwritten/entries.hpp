// How a launch learns the parameters of a function, and calls it.
#pragma once

#include "../pto/sites.hpp"

namespace pto::shim {

// compiler/runner/standalone/entries.py has the same numbers.
constexpr int32_t pointer_code = 1 << 30, bool_code = 1 << 29;
constexpr int stream_source = -1, blocks_source = -2;

template <class T> constexpr int32_t code_of() {
    if constexpr (std::is_pointer_v<T>) {
        using Element = std::remove_cv_t<std::remove_pointer_t<T>>;
        constexpr int32_t code = code_of<Element>();
        return pointer_code | (code == other || code & (pointer_code | bool_code) ? u8 : code);
    } else if constexpr (std::is_same_v<T, bool>) {
        return bool_code;
    } else if constexpr (std::is_enum_v<T>) {
        return code_of<std::underlying_type_t<T>>();
    } else if constexpr (std::is_integral_v<T>) {
        return (sizeof(T) == 1   ? i8
                : sizeof(T) == 2 ? i16
                : sizeof(T) == 4 ? i32
                                 : i64)
               << std::is_unsigned_v<T>;
    } else {
        return dtype_of<T>;
    }
}

template <class T> constexpr bool can_be_made = std::is_scalar_v<T> || dtype_of<T> & (floats | fp8);

template <class T> T made(const Argument* arguments, int source) {
    const Argument given =
        source >= 0 ? arguments[source] : Argument{nullptr, source == blocks_source ? get_block_num() : 0};
    if constexpr (std::is_pointer_v<T>) return static_cast<T>(given.pointer);
    else if constexpr (dtype_of<T> & (fp8 | floats | f64)) return T(given.real);
    else return T(given.integer);
}

// Without `arguments`, it tells the parameters. Each of the `Sources` is the position of a parameter's
// argument.
template <int... Sources, class Result, class... Parameters>
void enter(Result (*function)(Parameters...), const Argument* arguments) {
    static constexpr int32_t codes[] = {(can_be_made<Parameters> ? code_of<Parameters>() : other)..., 0};
    if (!arguments) tell_parameters(codes, sizeof...(Parameters));
    if constexpr ((can_be_made<Parameters> && ...)) function(made<Parameters>(arguments, Sources)...);
}

}  // namespace pto::shim
