#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

namespace seam::test {

/// Whether `MADV_POPULATE_WRITE` reports a page that cannot be had, here one past a file's end.
/// Linux does from 5.14 on; qemu accepts the advice and ignores it.
inline bool commits_pages() {
  constexpr int populate_write = 23;
  const int empty = memfd_create("empty", 0);
  void* const page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED, empty, 0);
  const bool reported = madvise(page, 1, populate_write) != 0 && errno == EFAULT;
  munmap(page, 1);
  close(empty);
  return reported;
}

}  // namespace seam::test
