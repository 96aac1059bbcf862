#include "machine.hpp"

#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "cores.hpp"

namespace pto::shim {

void trap(const char* phrase, const char* numbers, ...) {
    char* text = machine.diagnostic;
    const int used = snprintf(text, diagnostic_size, "%s: %s%s", machine.op, phrase, *numbers ? " -- " : "");
    va_list values;
    va_start(values, numbers);
    vsnprintf(text + used, diagnostic_size - used, numbers, values);
    va_end(values);
    if (machine.has_several_cores) {
        const size_t length = strlen(text);
        snprintf(text + length, diagnostic_size - length, "%s on %s", *numbers ? "," : " --",
                 name_of(machine.core).c_str());
    }
    _exit(exit_trapped);
}

}  // namespace pto::shim
