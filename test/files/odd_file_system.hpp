#pragma once

// Makes the real file system behave as FUSE, NFS or FAT may.
#include <atomic>
#include <cstddef>
#include <string>
#include <vector>

#include <sys/wait.h>
#include <unistd.h>

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/temporary_folder.hpp"
#include "support/testing.hpp"

namespace seam::test {

struct oddities {
  bool no_nameless_files = false;
  bool no_hard_links = false;
  bool no_direct_reads = false;  ///< It opens with O_DIRECT all the same.
  std::size_t longest_read = 0;  ///< 0 for no limit.
  const std::atomic<bool>* reads_wait_while = nullptr;
  int close_error = 0;
  int sync_error = 0;
  int reserve_error = 0;
};

/// The oddities apply while it lives.
struct odd_file_system : oddities {
  explicit odd_file_system(const oddities& wanted = {}) : oddities{wanted} { current = this; }
  odd_file_system(const odd_file_system&) = delete;
  odd_file_system& operator=(const odd_file_system&) = delete;
  ~odd_file_system() { current = nullptr; }

  std::vector<std::string> calls;  ///< The links and the syncs, in order.
  static inline odd_file_system* current = nullptr;
};

/// Has the test case run once for each way in which a draft can get its name.
inline oddities each_way_to_name() {
  const int way = GENERATE(0, 1, 2);
  return {.no_nameless_files = way > 0, .no_hard_links = way > 1};
}

/// A folder whose one file holds "old". No test may leave another file there.
struct old_file {
  old_file() { folder.write("data", "old"); }
  old_file(const old_file&) = delete;
  old_file& operator=(const old_file&) = delete;
  ~old_file() { CHECK(folder.file_count() == 1); }

  [[nodiscard]] std::string text() const { return folder.read("data"); }

  temporary_folder folder;
  std::string path = folder.path("data");
  reported_errors reported;
};

/// A created file with that text, which is not finished yet.
inline file_array<char> draft_of(const std::string& path, const std::string& text,
                                 bool replace = true) {
  auto file = file_array<char>::create(path, text.size(), {.replace = replace});
  seam::copy(text, file);
  return file;
}

/// Runs `body` in a forked process, and gives its wait status: 0 if it returned true.
template <class Body>
int status_of_fork(Body body) {
  const pid_t child = ::fork();
  if (child == 0) {
    bool right = false;
    detail::report_failure_of([&] { right = body(); });
    ::_exit(right ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status;
}

}  // namespace seam::test
