#include "machine.hpp"

#include <unistd.h>

#include <cstdarg>
#include <cstdio>

namespace pto::shim {

int64_t about_block(int question) { return machine.block[question]; }

void trap(const char* phrase, const char* numbers, ...) {
    char* text = machine.diagnostic;
    const int used = snprintf(text, diagnostic_size, "%s: %s%s", machine.op, phrase, *numbers ? " -- " : "");
    va_list values;
    va_start(values, numbers);
    vsnprintf(text + used, diagnostic_size - used, numbers, values);
    va_end(values);
    _exit(exit_trapped);
}

}  // namespace pto::shim
