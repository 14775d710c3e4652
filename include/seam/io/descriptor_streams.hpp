#pragma once

#include <cerrno>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <system_error>

#include <seam/io/detail/file_bytes.hpp>
#include <seam/memory/detail/array_watch.hpp>
#include <seam/memory/error.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/platform/streams.hpp>

namespace seam {

namespace detail {

template <class Stop>
concept tells_of_stop = requires(const Stop& stop) {
  { stop.stop_requested() } -> std::same_as<bool>;
};

struct never_stopped {
  static bool stop_requested() noexcept { return false; }
};

[[noreturn]] inline void throw_stream_error(const char* verb, int descriptor, std::uint64_t offset,
                                            const std::string& cause) {
  throw error{std::string{"cannot "} + verb + " descriptor " + std::to_string(descriptor) +
              " after " + std::to_string(offset) + " bytes: " + cause};
}

/// Announces a use of the file behind a descriptor while the result lives. Without pads or pending
/// copies, that makes no system call.
inline announced_access announce_file(int descriptor, access_mode mode) {
  return {array_watch::any() || copies().any() ? file_bytes(facts_of(descriptor)) : array_bytes{},
          mode};
}

}  // namespace detail

/// A reader for `chunk_input`, of a file, a pipe, a socket or a device, blocking or not. The
/// messages of a socket are joined, whatever their sizes: the reader keeps the rest of one for its
/// next call.
///
/// It deals with short reads, split elements and signals. A descriptor that cannot be read, such as
/// a pipe's wrong end or a socket that listens or is not bound, throws at the first call.
///
/// | Socket | It reads | The input ends when |
/// |---|---|---|
/// | `SOCK_STREAM` | bytes, as from a pipe | the peer closes or shuts down |
/// | `SOCK_SEQPACKET` | whole messages, and skips empty ones | the same |
/// | `SOCK_DGRAM` | whole datagrams | you call `shutdown` on it, or stop the run |
///
/// A datagram that the network loses cannot be seen: number them, and write a reader of your own. A
/// pipe in packet mode (`O_DIRECT`) needs one too, because its reading end looks like any other.
class read_from {
 public:
  /// See `chunk_input`.
  static constexpr bool returns_early = true;

  /// The descriptor stays the caller's.
  explicit read_from(int descriptor) noexcept : descriptor_{descriptor} {}
  /// Both then have the rest of the last message.
  read_from(const read_from& other) = default;
  /// Takes over the rest of the last message.
  read_from(read_from&& other) noexcept = default;
  /// As the copy constructor.
  read_from& operator=(const read_from& other) = default;
  /// As the move constructor.
  read_from& operator=(read_from&& other) noexcept = default;

  /// The socket cannot take the rest of a message back, so the error handler is told of its loss. A
  /// reader that can be stopped, as a pipeline's, drops it with all else that was read ahead.
  ~read_from() {
    if (held_.empty() || ended_ || stoppable_ || kind_ == detail::input_kind::bytes) return;
    detail::report_failure_of([this] {
      throw error{"a read_from ended with " + std::to_string(held_.size() - taken_) +
                  " bytes of a message from descriptor " + std::to_string(descriptor_) +
                  " unread, which are lost; give it a name, and use it for the next read too"};
    });
  }

  /// Waits for at least one element, and returns the number that have come; 0 at the end of the
  /// input, or within 50 ms of a request to stop. `stop` is a `pipeline_control` or a
  /// `std::stop_token`.
  /// @throws error if the descriptor cannot be read, if a read fails, if a socket has dropped a
  /// datagram or gets an empty one, or if the input ends inside an element. The whole elements
  /// before that are returned first.
  template <class T, detail::tells_of_stop Stop = detail::never_stopped>
  std::size_t operator()(std::span<T> into, const Stop& stop = {}) {
    const std::span<std::byte> room = std::as_writable_bytes(into);
    if (room.empty()) return 0;
    if (!kind_) examine();
    stoppable_ = !std::same_as<Stop, detail::never_stopped>;
    const auto reading = detail::announce_file(descriptor_, access_mode::read_only);
    const detail::announced_access writing{detail::host_bytes(room), access_mode::overwrite};
    std::size_t done = take_held(room);
    while (!ended_ && done < sizeof(T) && !stop.stop_requested()) {
      if (!detail::becomes_ready(descriptor_, false, 50)) continue;
      done += kind_ == detail::input_kind::bytes ? read_bytes(room.subspan(done))
                                                 : read_message(room.subspan(done));
    }
    if (const std::size_t split = done % sizeof(T); split != 0) {
      held_.assign(reinterpret_cast<const char*>(room.data()) + done - split, split);
    }
    if (done >= sizeof(T) || !ended_) return done / sizeof(T);
    if (!failure_.empty()) detail::throw_stream_error("read", descriptor_, offset_, failure_);
    if (done == 0) return 0;
    throw error{"the input ends inside an element of " + std::to_string(sizeof(T)) +
                " bytes, after " + std::to_string(offset_) +
                " bytes; it is cut short, or is of another type"};
  }

 private:
  /// `poll` would wait for ever on these, where `read` fails.
  void examine() {
    kind_ = detail::input_kind_of(descriptor_);
    if (kind_ == detail::input_kind::not_readable) {
      fail("it is not open for reading; of a pipe's two ends, pass the first");
    } else if (kind_ == detail::input_kind::listening_socket) {
      fail("it is a listening socket; pass the descriptor that accept() returns");
    } else if (kind_ == detail::input_kind::unreachable_socket) {
      fail("it is a socket that nobody can send to; bind or connect it first");
    }
  }

  void fail(const std::string& cause) {
    failure_ = cause;
    ended_ = true;
  }

  /// These three return the number of bytes that they put in `room`.
  std::size_t take_held(std::span<std::byte> room) {
    const std::size_t count = held_.copy(reinterpret_cast<char*>(room.data()), room.size(), taken_);
    taken_ += count;
    if (taken_ == held_.size()) {
      held_.clear();
      taken_ = 0;
    }
    return count;
  }

  std::size_t read_bytes(std::span<std::byte> room) {
    const detail::io_result got = detail::read_some(descriptor_, room);
    if (got.error == EAGAIN) return 0;
    ended_ = got.value == 0;
    if (got.error != 0) fail(std::generic_category().message(got.error));
    offset_ += got.value;
    return got.value;
  }

  std::size_t read_message(std::span<std::byte> room) {
    const bool datagrams = kind_ == detail::input_kind::datagrams;
    if (datagrams && detail::dropped_messages(descriptor_) != 0) {
      fail("the socket has dropped datagrams; raise its SO_RCVBUF, or pass a reader of your own");
      return 0;
    }
    const detail::io_result got = detail::receive_message(descriptor_, held_);
    if (got.error != 0 && got.error != EAGAIN) {
      fail(std::generic_category().message(got.error));
    } else if (datagrams && got.error == 0 && got.value == 0) {
      fail("an empty datagram may or may not mean the end; pass a reader of your own that knows");
    } else if (got.value == 0) {
      ended_ = detail::has_ended(descriptor_);
    }
    offset_ += got.value;
    return take_held(room);
  }

  int descriptor_;
  std::optional<detail::input_kind> kind_;
  std::uint64_t offset_ = 0;
  std::string held_;  // The rest of a message, or the start of an element whose rest has not come.
  std::size_t taken_ = 0;  // How much of that has been returned.
  bool ended_ = false;
  bool stoppable_ = false;
  std::string failure_;
};

/// A writer for `chunk_output`. It deals with short writes, signals and non-blocking descriptors.
/// On a socket of messages, each call sends one, and throws if that is too long.
class write_to {
 public:
  /// The descriptor stays the caller's.
  explicit write_to(int descriptor) noexcept : descriptor_{descriptor} {}

  /// Writes all the elements.
  /// @throws error if a write fails. A pipe whose reader has gone raises no `SIGPIPE`.
  template <class T>
  void operator()(std::span<T> from) {
    const auto writing = detail::announce_file(descriptor_, access_mode::overwrite);
    const detail::announced_access reading{detail::host_bytes(std::as_bytes(from)),
                                           access_mode::read_only};
    for (std::span<const std::byte> rest = std::as_bytes(from); !rest.empty();) {
      const detail::io_result wrote = detail::write_some(descriptor_, rest);
      if (wrote.error == EAGAIN) {
        detail::becomes_ready(descriptor_, true, -1);
      } else if (wrote.value == 0) {
        detail::throw_stream_error(
            "write to", descriptor_, offset_,
            std::generic_category().message(wrote.error != 0 ? wrote.error : ENOSPC));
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
