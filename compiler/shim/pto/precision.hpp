// Which enum of algorithms each op takes as its first template argument. Every algorithm here rounds once.
#pragma once

#include "enums.hpp"

namespace pto::shim {

// The ops that take each enum, with a space after each.
template <class Enum> constexpr const char* ops_taking = "";
template <> inline constexpr const char* ops_taking<DivAlgorithm> = "TDIV TDIVS TROWEXPANDDIV TCOLEXPANDDIV ";
template <> inline constexpr const char* ops_taking<ExpAlgorithm> = "TEXP ";
template <> inline constexpr const char* ops_taking<FmodAlgorithm> = "TFMOD ";
template <> inline constexpr const char* ops_taking<FmodSAlgorithm> = "TFMODS ";
template <> inline constexpr const char* ops_taking<LogAlgorithm> = "TLOG ";
template <> inline constexpr const char* ops_taking<RemAlgorithm> = "TREM ";
template <> inline constexpr const char* ops_taking<RemSAlgorithm> = "TREMS ";
template <> inline constexpr const char* ops_taking<RsqrtAlgorithm> = "TRSQRT ";
template <> inline constexpr const char* ops_taking<SqrtAlgorithm> = "TSQRT ";

constexpr bool is_listed(const char* op, const char* ops) {
    for (; *ops; ops++) {
        const char* rest = op;
        while (*rest && *rest == *ops) rest++, ops++;
        if (!*rest && *ops == ' ') return true;
        while (*ops != ' ') ops++;
    }
    return false;
}

// The argument is the int 0 where a call gives none. a3 never looks at it, while a5 compares it with its own
// enum.
template <class Given> constexpr bool takes_precision(const char* op) {
    return on_a3 || same_type<Given, int> || is_listed(op, ops_taking<Given>);
}

}  // namespace pto::shim

#define PTO_NEEDS_PRECISION(NAME)                                                                            \
    static_assert(takes_precision<decltype(Precision)>(NAME), NAME ": the algorithm is another op's")
