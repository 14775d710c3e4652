#pragma once

#include <seam/platform/descriptors.hpp>

#include <asm/ioctls.h>
#include <fcntl.h>
#include <linux/sock_diag.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <span>
#include <string>

// Reads and writes pipes, sockets and devices.
namespace seam::detail {

enum class input_kind : unsigned char {
  bytes,      ///< A read may take any part of what has come.
  packets,    ///< Messages on a connection. A read drops the part of one that does not fit.
  datagrams,  ///< The same with no connection, so the sender cannot end the input.
  not_readable,
  listening_socket,
  unreachable_socket,  ///< For datagrams, with neither an address nor a peer.
};

inline bool can_be_sent_to(int socket) noexcept {
  sockaddr_storage address{};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (::getpeername(socket, generic, &size) == 0) return true;
  size = sizeof address;
  if (::getsockname(socket, generic, &size) != 0) return true;
  if (address.ss_family == AF_UNIX) return size > sizeof address.ss_family;
  // In both of these families the port comes first.
  const bool has_port = generic->sa_data[0] != 0 || generic->sa_data[1] != 0;
  return (address.ss_family != AF_INET && address.ss_family != AF_INET6) || has_port;
}

inline input_kind input_kind_of(int descriptor) noexcept {
  const int flags = ::fcntl(descriptor, F_GETFL);
  if (flags < 0 || (flags & O_ACCMODE) == O_WRONLY || (flags & O_PATH) != 0) {
    return input_kind::not_readable;
  }
  const auto option = [descriptor](int name, int otherwise) {
    int value = 0;
    socklen_t size = sizeof value;
    return ::getsockopt(descriptor, SOL_SOCKET, name, &value, &size) == 0 ? value : otherwise;
  };
  if (option(SO_ACCEPTCONN, 0) != 0) return input_kind::listening_socket;
  const int type = option(SO_TYPE, SOCK_STREAM);
  if (type == SOCK_STREAM) return input_kind::bytes;
  if (type == SOCK_DGRAM && !can_be_sent_to(descriptor)) return input_kind::unreachable_socket;
  return type == SOCK_SEQPACKET ? input_kind::packets : input_kind::datagrams;
}

/// Whether a read, or a write, would return at once. It waits up to `milliseconds` for that.
inline bool becomes_ready(int descriptor, bool for_writing, int milliseconds) noexcept {
  pollfd wanted{descriptor, for_writing ? short{POLLOUT} : short{POLLIN}, 0};
  return ::poll(&wanted, 1, milliseconds) > 0;
}

inline io_result read_some(int descriptor, std::span<std::byte> into) noexcept {
  return retrying([&] { return ::read(descriptor, into.data(), into.size()); });
}

/// Appends the socket's next message, whole, and gives its length. It does not wait.
inline io_result receive_message(int socket, std::string& to) {
  // With MSG_TRUNC the result is the message's length, however little room there is.
  const auto receive = [socket](char* into, std::size_t room, int flags) {
    return retrying([&] { return ::recv(socket, into, room, flags | MSG_TRUNC | MSG_DONTWAIT); });
  };
  char first = 0;
  const io_result next = receive(&first, 1, MSG_PEEK);
  if (next.error != 0) return next;
  const std::size_t start = to.size();
  to.resize(start + next.value);
  io_result got = receive(to.data() + start, next.value, 0);
  if (got.value > next.value) got = {0, EMSGSIZE};  // Another reader took the one measured.
  to.resize(start + got.value);
  return got;
}

/// Whether the socket was shut down and has no byte left. A read that gives 0 does not tell,
/// because a message may be empty.
inline bool has_ended(int socket) noexcept {
  pollfd state{socket, POLLRDHUP, 0};
  if (::poll(&state, 1, 0) <= 0 || (state.revents & (POLLRDHUP | POLLHUP)) == 0) return false;
  int waiting = 0;
  // Not through <sys/ioctl.h>, whose macros have names such as CMIN and CTRL.
  return ::syscall(SYS_ioctl, socket, FIONREAD, &waiting) != 0 || waiting == 0;
}

/// How many messages reached the socket and were dropped, as when its buffer is full.
inline std::uint32_t dropped_messages(int socket) noexcept {
  std::uint32_t counts[SK_MEMINFO_VARS]{};
  socklen_t size = sizeof counts;
  ::getsockopt(socket, SOL_SOCKET, SO_MEMINFO, counts, &size);
  return counts[SK_MEMINFO_DROPS];
}

/// A write to a closed pipe, or past `ulimit -f`, fails here without its fatal signal.
inline io_result write_some(int descriptor, std::span<const std::byte> from) noexcept {
  sigset_t fatal;
  sigset_t before;
  ::sigemptyset(&fatal);
  ::sigaddset(&fatal, SIGPIPE);
  ::sigaddset(&fatal, SIGXFSZ);
  ::pthread_sigmask(SIG_BLOCK, &fatal, &before);
  const io_result wrote = retrying([&] { return ::write(descriptor, from.data(), from.size()); });
  // A pipe also raises the signal with a short write. One that the caller blocks is left pending.
  if (wrote.value < from.size()) {
    for (const int number : {SIGPIPE, SIGXFSZ}) {
      if (::sigismember(&before, number) == 1) ::sigdelset(&fatal, number);
    }
    const timespec no_wait{};
    retrying([&] { return ::sigtimedwait(&fatal, nullptr, &no_wait); });
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return wrote;
}

}  // namespace seam::detail
