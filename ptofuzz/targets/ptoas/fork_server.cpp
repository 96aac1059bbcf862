// Preloaded into a compiler, this stops it as it opens its input, and lets a copy go on for each request.
// fork_server.py is the other end. PTOFUZZ_SERVE holds its process id, a socket and the input's path.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

int entries_in(const char* path) {
  DIR* folder = opendir(path);
  if (!folder) return -1;
  int count = 0;
  while (const dirent* entry = readdir(folder)) count += entry->d_name[0] != '.';
  closedir(folder);
  return count;
}

// A copy is as good as a fresh start only if the process is all that there is to the call so far. A parent
// or a child may have a part in it, a thread would be lost, and copies would share a file's position.
bool can_be_copied(int owner) {
  rusage children;
  getrusage(RUSAGE_CHILDREN, &children);
  const bool has_had_children = children.ru_minflt || waitpid(-1, nullptr, WNOHANG) != -1;
  const int standard_files = 3, socket_and_listing = 2;
  return getppid() == owner && !has_had_children && entries_in("/proc/self/task") == 1 &&
         entries_in("/proc/self/fd") == standard_files + socket_and_listing;
}

void tell(int socket, int number) {
  if (write(socket, &number, sizeof number) != sizeof number) _exit(0);
}

// Returns in each copy, and at once for any other file.
void serve_at(const char* path) {
  static bool is_copy = false;
  const char* setting = getenv("PTOFUZZ_SERVE");
  int owner, socket, start = 0;
  if (is_copy || !setting || sscanf(setting, "%d %d %n", &owner, &socket, &start) != 2) return;
  if (!path || strcmp(path, setting + start)) return;
  if (!can_be_copied(owner)) kill(0, SIGKILL);  // The call has a process group of its own.
  tell(socket, 0);
  for (char request; read(socket, &request, 1) == 1;) {
    const pid_t copy = fork();
    if (copy == 0) {
      is_copy = true;
      close(socket);
      unsetenv("PTOFUZZ_SERVE");
      return;
    }
    int status;
    if (copy < 0 || waitpid(copy, &status, 0) < 0) break;
    tell(socket, status);
  }
  _exit(0);
}

template <typename Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

#define OPENING(name)                                                     \
  extern "C" int name(const char* path, int flags, ...) {                 \
    va_list more;                                                         \
    va_start(more, flags);                                                \
    const mode_t mode = va_arg(more, mode_t);                             \
    va_end(more);                                                         \
    serve_at(path);                                                       \
    return next<int(const char*, int, ...)>(#name)(path, flags, mode);    \
  }

OPENING(open)
OPENING(open64)
