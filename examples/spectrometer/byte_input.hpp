#pragma once

#include "spectrometer/signals.hpp"
#include "support/file_descriptor.hpp"

#include <seam/seam.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace seam::examples::spectra {

/// A file or a pipe that is read once from start to end, and whose next bytes can be looked at.
class byte_input {
 public:
  /// The path `-` is standard input. @throws std::system_error
  explicit byte_input(const std::string& path)
      : name_{path == "-" ? "standard input" : path},
        file_{path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY), name_,
              "cannot open"} {
    if (::fstat(file_.get(), &status_) != 0) throw_file_error(name_, "cannot examine");
    if (S_ISDIR(status_.st_mode)) throw_file_error(name_, "cannot open", EISDIR);
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const struct stat& status() const { return status_; }

  /// The next `count` bytes, or fewer if the input ends first. `read` will give them again.
  std::string_view peek(std::size_t count, const pipeline_control& control = {}) {
    peeked_.erase(0, taken_);
    taken_ = 0;
    for (std::size_t have = peeked_.size(); have < count && !ended_; peeked_.resize(have)) {
      peeked_.resize(count);
      have += read_more(std::as_writable_bytes(std::span{peeked_}.subspan(have)), control);
    }
    return std::string_view{peeked_}.substr(0, count);
  }

  /// Waits for at least one byte, and returns how many have come; 0 at the end or after a stop.
  /// @throws std::runtime_error if the read fails.
  std::size_t read(std::span<std::byte> into, const pipeline_control& control) {
    if (into.empty()) return 0;
    if (taken_ == peeked_.size()) return read_more(into, control);
    const std::size_t count =
        peeked_.copy(reinterpret_cast<char*>(into.data()), into.size(), taken_);
    taken_ += count;
    return count;
  }

 private:
  std::size_t read_more(std::span<std::byte> into, const pipeline_control& control) try {
    while (!ended_ && !interrupted && !control.stop_requested()) {
      pollfd wanted{file_.get(), POLLIN, 0};
      if (::poll(&wanted, 1, 50) <= 0) continue;
      if (const std::size_t count = reader_(into, control)) return count;
      break;
    }
    ended_ = true;
    return 0;
  } catch (const error& failure) {
    throw std::runtime_error{name_ + ": " + failure.what()};
  }

  std::string name_;
  file_descriptor file_;
  read_from reader_{file_.get()};
  struct stat status_{};
  std::string peeked_;
  std::size_t taken_ = 0;  // How much of `peeked_` has been read since.
  bool ended_ = false;
};

}  // namespace seam::examples::spectra
