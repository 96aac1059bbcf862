// Preloaded into a compiler that is expected to crash. It writes the stack to the file that
// PTOFUZZ_STACK names, a line of "offset path" for each frame, and lets the signal take its course.
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

namespace {

constexpr int kMostFrames = 256;
void *frames[kMostFrames];
char program[4096];
char spare_stack[1 << 17];  // The crash may be an overflow of the usual one.
const char *destination;
bool is_installed, is_dying;

void write_stack(int number) {
  // A second thread that crashes must not end the process before the stack is written.
  while (__atomic_test_and_set(&is_dying, __ATOMIC_SEQ_CST)) pause();
  // Only the first to die writes, since a wrapper may pass its child's signal on.
  int file = open(destination, O_WRONLY | O_CREAT | O_EXCL, 0600);
  int count = file < 0 ? 0 : backtrace(frames, kMostFrames);
  // The first two frames are this handler's. The third is the very instruction, and the rest follow a call.
  for (int i = 2; i < count; ++i) {
    char *address = static_cast<char *>(frames[i]) - (i > 2);
    Dl_info symbol;
    link_map *object;
    if (dladdr1(address, &symbol, reinterpret_cast<void **>(&object), RTLD_DL_LINKMAP))
      dprintf(file, "%lx %s\n", reinterpret_cast<unsigned long>(address) - object->l_addr,
              *object->l_name ? object->l_name : program);
  }
  signal(number, SIG_DFL);
  raise(number);
}

__attribute__((constructor)) void install() {
  destination = getenv("PTOFUZZ_STACK");
  if (!destination || readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
  backtrace(frames, 1);  // Its first call loads a library, which a handler must not.
  stack_t spare = {};
  spare.ss_sp = spare_stack;
  spare.ss_size = sizeof spare_stack;
  sigaltstack(&spare, nullptr);
  struct sigaction action = {};
  action.sa_handler = write_stack;
  action.sa_flags = SA_ONSTACK;
  sigfillset(&action.sa_mask);  // So a crash of the handler itself is fatal, and does not wait.
  const int signals[] = {SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
  for (int number : signals) sigaction(number, &action, nullptr);
  is_installed = true;
}

}  // namespace

// LLVM's own handler puts ours back and returns. A bad access then happens again, but an abort does not.
extern "C" int sigaction(int number, const struct sigaction *action, struct sigaction *old) noexcept {
  static auto real = reinterpret_cast<decltype(&sigaction)>(dlsym(RTLD_NEXT, "sigaction"));
  return real(number, is_installed && number == SIGABRT ? nullptr : action, old);
}
