#include "files/odd_file_system.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <thread>

namespace odd_calls {

using seam::test::odd_file_system;

seam::test::oddities now() {
  if (odd_file_system::current == nullptr) return {};
  return *odd_file_system::current;
}

void note(const char* call) {
  if (odd_file_system::current != nullptr) odd_file_system::current->calls.emplace_back(call);
}

int fail(int code) {
  errno = code;
  return -1;
}

// The linker chooses these names.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

int __real_openat(int, const char*, int, ...);
int __real_linkat(int, const char*, int, const char*, int);
ssize_t __real_pread(int, void*, std::size_t, off_t);
int __real_close(int);
int __real_fsync(int);
int __real_fallocate(int, int, off_t, off_t);

int __wrap_openat(int folder, const char* name, int flags, mode_t mode) {
  if (now().no_nameless_files && (flags & O_TMPFILE) == O_TMPFILE) return fail(EOPNOTSUPP);
  return __real_openat(folder, name, flags, mode);
}

int __wrap_linkat(int from_folder, const char* from, int folder, const char* name, int flags) {
  note("link");
  return now().no_hard_links ? fail(EPERM) : __real_linkat(from_folder, from, folder, name, flags);
}

ssize_t __wrap_pread(int file, void* into, std::size_t bytes, off_t offset) {
  while (now().reads_wait_while != nullptr && *now().reads_wait_while) std::this_thread::yield();
  if (now().no_direct_reads && (::fcntl(file, F_GETFL) & O_DIRECT) != 0) return fail(EINVAL);
  const ssize_t got = __real_pread(file, into, bytes, offset);
  return now().longest_read == 0 ? got : std::min(got, static_cast<ssize_t>(now().longest_read));
}

int __wrap_close(int file) {
  const int result = __real_close(file);
  return now().close_error != 0 ? fail(now().close_error) : result;
}

int __wrap_fsync(int file) {
  struct stat about{};
  note(::fstat(file, &about) == 0 && S_ISDIR(about.st_mode) ? "sync folder" : "sync file");
  return now().sync_error != 0 ? fail(now().sync_error) : __real_fsync(file);
}

int __wrap_syncfs(int /*file*/) {
  note("sync file system");
  return 0;  // The real call would wait for the writes of every other program.
}

int __wrap_fallocate(int file, int mode, off_t offset, off_t bytes) {
  if (now().reserve_error != 0) return fail(now().reserve_error);
  return __real_fallocate(file, mode, offset, bytes);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

}  // namespace odd_calls
