#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <system_error>

#include <seam/core/error.hpp>
#include <seam/platform/descriptors.hpp>
#include <seam/scratch/pipeline_options.hpp>

namespace seam {

namespace detail {

[[noreturn]] inline void throw_stream_error(const char* verb, int descriptor, std::uint64_t offset,
                                            int code) {
  throw error{std::string{"cannot "} + verb + " descriptor " + std::to_string(descriptor) +
              " after " + std::to_string(offset) +
              " bytes: " + std::generic_category().message(code)};
}

}  // namespace detail

/// A reader for `chunk_input`, of a file, a pipe, a socket or a device, blocking or not.
class read_from {
 public:
  /// See `chunk_reader`.
  static constexpr bool returns_early = true;

  /// The descriptor stays the caller's.
  explicit read_from(int descriptor) noexcept : descriptor_{descriptor} {}

  /// Waits for at least one element, and returns the number that have come; 0 at the end of the
  /// input, or within 50 ms of a request to stop.
  /// @throws error if a read fails, or if the input ends inside an element. The whole elements
  /// before that are returned first.
  template <class T>
  std::size_t operator()(std::span<T> into, const pipeline_control& control = {}) {
    const std::span<std::byte> room = std::as_writable_bytes(into);
    if (room.empty()) return 0;
    std::size_t done = split_.copy(reinterpret_cast<char*>(room.data()), room.size());
    while (!ended_ && done < sizeof(T) && !control.stop_requested()) {
      if (!detail::becomes_ready(descriptor_, false, 50)) continue;
      const detail::io_result got = detail::read_some(descriptor_, room.subspan(done));
      if (got.error == EAGAIN) continue;
      error_ = got.error;
      ended_ = got.value == 0;
      done += got.value;
      offset_ += got.value;
    }
    const std::span<const std::byte> part = room.first(done).last(done % sizeof(T));
    split_.assign(reinterpret_cast<const char*>(part.data()), part.size());
    if (done >= sizeof(T) || !ended_) return done / sizeof(T);
    if (error_ != 0) detail::throw_stream_error("read", descriptor_, offset_, error_);
    if (offset_ % sizeof(T) == 0) return 0;
    throw error{"the input ends inside an element of " + std::to_string(sizeof(T)) +
                " bytes, after " + std::to_string(offset_) +
                " bytes; it is cut short, or is of another type"};
  }

 private:
  int descriptor_;
  std::uint64_t offset_ = 0;
  std::string split_;  // The start of an element whose rest has not come.
  bool ended_ = false;
  int error_ = 0;
};

/// A writer for `chunk_output`. As with any write, a pipe that nobody reads raises `SIGPIPE` unless
/// that is ignored.
class write_to {
 public:
  /// The descriptor stays the caller's.
  explicit write_to(int descriptor) noexcept : descriptor_{descriptor} {}

  /// Writes all the elements.
  /// @throws error if a write fails.
  template <class T>
  void operator()(std::span<T> from) {
    for (std::span<const std::byte> rest = std::as_bytes(from); !rest.empty();) {
      const detail::io_result wrote = detail::write_some(descriptor_, rest);
      if (wrote.error == EAGAIN) {
        detail::becomes_ready(descriptor_, true, -1);
      } else if (wrote.value == 0) {
        detail::throw_stream_error("write to", descriptor_, offset_,
                                   wrote.error != 0 ? wrote.error : ENOSPC);
      }
      rest = rest.subspan(wrote.value);
      offset_ += wrote.value;
    }
  }

 private:
  int descriptor_;
  std::uint64_t offset_ = 0;
};

}  // namespace seam
