#pragma once

#include "support/file_descriptor.hpp"

#include <seam/seam.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>
#include <span>
#include <string>

namespace seam::examples {

/// When a reader of an `output_file` sees what was written.
enum class appears : unsigned char {
  /// At `commit()`, whole. Until then an earlier file is untouched, however the program ends.
  when_finished,
  /// For a live run, which keeps what it has. An earlier file stays until the first write.
  as_written,
};

/// A result that is written from start to end, and whose length need not be known. A pipe, a device
/// and the program's own standard output get each write at once.
class output_file {
 public:
  /// @throws std::runtime_error naming the file and the cause.
  explicit output_file(const std::string& path, appears when = appears::when_finished)
      : path_{path} {
    struct stat named{};
    const bool exists = ::stat(path.c_str(), &named) == 0;
    struct stat output{};
    is_standard_output_ = exists && ::fstat(STDOUT_FILENO, &output) == 0 &&
                          named.st_dev == output.st_dev && named.st_ino == output.st_ino;
    const bool regular = !exists || S_ISREG(named.st_mode);
    if (is_standard_output_) {
      // Opening it again would lose the place at which the shell's `>>` writes.
      direct_.emplace(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), path, "cannot write");
    } else if (regular && when == appears::when_finished) {
      draft_.emplace(path, file_draft_options{.replace = true});
    } else {
      direct_.emplace(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666), path,
                      "cannot create");
      has_earlier_contents_ = regular;
    }
    writer_ = write_to{draft_ ? draft_->descriptor() : direct_->get()};
  }

  /// If so, the program must print its messages elsewhere.
  [[nodiscard]] bool is_standard_output() const noexcept { return is_standard_output_; }

  /// If so, each write is seen at once, and `commit()` only reports a late failure.
  [[nodiscard]] bool appears_as_written() const noexcept { return !draft_; }

  /// Appends the elements. @throws std::runtime_error naming the file and the cause.
  template <class T>
  void write(std::span<T> elements) try {
    drop_earlier_contents();
    writer_(elements);
  } catch (const error& failure) {
    failed_ = true;
    throw error{path_ + ": " + failure.what()};
  }

  /// Call it once, after the last write. @throws std::runtime_error, also if a write has failed.
  void commit() {
    if (failed_) throw error{path_ + ": a write failed, so it is incomplete"};
    writer_ = write_to{-1};
    if (draft_) {
      draft_->sync();
      draft_->publish();
    } else {
      drop_earlier_contents();
      if (!direct_->close()) throw_file_error(path_, "cannot write");
    }
  }

 private:
  void drop_earlier_contents() {
    if (has_earlier_contents_ && ::ftruncate(direct_->get(), 0) != 0) {
      throw_file_error(path_, "cannot empty it");
    }
    has_earlier_contents_ = false;
  }

  std::string path_;
  std::optional<file_draft> draft_;
  std::optional<file_descriptor> direct_;
  write_to writer_{-1};
  bool is_standard_output_ = false;
  bool has_earlier_contents_ = false;
  bool failed_ = false;
};

}  // namespace seam::examples
