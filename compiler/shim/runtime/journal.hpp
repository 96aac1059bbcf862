// What each line of a marked kernel did: its numbers, its ops, and the bytes that they read and wrote.
// The host shares the journal's memory, so it outlasts a trap. compiler/journal.py holds the other end.
#pragma once

#include <string_view>

#include "access.hpp"

namespace pto::shim {

inline bool is_journal_on = false;

void prepare_journal();

// Call it when another core starts to run. Each goes on at the line where it stopped.
void journal_switch();

// One for each event of the trace. A flag or a barrier has no name.
void journal_event(const char* op);

// Call it after a write, whose elements it copies.
void journal_access(Use use, const Memory& memory, int64_t origin, int element_size, const Offsets& rows,
                    const Offsets& cols);
void journal_poison(const Memory& memory, const Offsets& bytes);

// Both are empty unless the last launch was marked.
struct JournalParts {
    std::string_view entries, payloads;
};

// The parts stay as they are until the next launch.
JournalParts take_journal();

}  // namespace pto::shim
