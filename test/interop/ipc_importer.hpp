#pragma once

// The other process of the IPC tests, which does what the test asks and answers in words. A
// stand-in runtime cannot span processes, so there it is a thread.
#include <array>
#include <cstddef>
#include <exception>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>

#include <seam/runtime/ipc.hpp>

#include "support/testing.hpp"

namespace seam::test {

enum class verb { import, import_doubles, count_bytes, poll, read, fill, drop };

struct ipc_request {
  verb what;
  int name = 0;  ///< Which of the importer's buffers.
  ipc_handle handle{};
  int value = 0;
};

/// "5 to 9" for the numbers that count from 5 to 9, and "5 x 3" for three fives.
inline std::string summary_of(const std::vector<int>& values) {
  if (values.empty()) return "nothing";
  const std::string first = std::to_string(values.front());
  if (values == counting(values.size(), values.front())) {
    return first + " to " + std::to_string(values.back());
  }
  if (values != std::vector<int>(values.size(), values.front())) return "a mixture";
  return first + " x " + std::to_string(values.size());
}

template <class Policy>
std::string answer(const ipc_request& asked, const Policy& policy,
                   std::map<int, buffer<int, Policy>>& held) try {
  switch (asked.what) {
    case verb::import:
      held.insert_or_assign(asked.name, import_ipc<int>(asked.handle, policy));
      break;
    case verb::import_doubles:
      static_cast<void>(import_ipc<double>(asked.handle, policy));
      break;
    case verb::count_bytes:
      return std::to_string(import_ipc<std::byte>(asked.handle, policy).size());
    case verb::poll:
      return held.at(asked.name).try_map(read_only) ? "ready" : "busy";
    case verb::read:
      return summary_of(contents(held.at(asked.name)));
    case verb::fill:
      seam::fill(held.at(asked.name), asked.value);
      break;
    case verb::drop:
      held.erase(asked.name);
      break;
  }
  return "done";
} catch (const std::exception& failure) {
  return failure.what();
}

/// Answers requests until the test closes its end.
template <class Policy>
void serve_imports(int socket) {
  const Policy policy = Policy::on_device(0);
  std::map<int, buffer<int, Policy>> held;
  for (ipc_request asked{}; ::recv(socket, &asked, sizeof asked, 0) == sizeof asked;) {
    const std::string words = answer(asked, policy, held);
    ::send(socket, words.data(), words.size(), MSG_NOSIGNAL);
  }
}

/// The test's end. The program needs a hidden test case "importer" that serves standard input.
template <class Policy>
class importer {
 public:
  importer() {
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends_.data()) != 0) {
      throw std::runtime_error{"socketpair failed"};
    }
    start();
  }

  importer(const importer&) = delete;
  importer& operator=(const importer&) = delete;

  ~importer() {
    ::close(ends_[0]);
    join();
  }

  /// The answer, or "" if the importer has died.
  [[nodiscard]] std::string ask(const ipc_request& request) const {
    std::array<char, 1024> words{};
    ::send(ends_[0], &request, sizeof request, MSG_NOSIGNAL);
    ::recv(ends_[0], words.data(), words.size() - 1, 0);
    return words.data();
  }

 private:
  std::array<int, 2> ends_{};

#if defined(SEAM_WITH_STANDIN_CUDA) || defined(SEAM_WITH_STANDIN_HIP)
  void start() {
    thread_ = std::thread{[socket = ends_[1]] {
      serve_imports<Policy>(socket);
      ::close(socket);
    }};
  }

  void join() { thread_.join(); }

  std::thread thread_;
#else
  void start() {
    std::string program = "/proc/self/exe";
    std::string test = "importer";
    char* const arguments[] = {program.data(), test.data(), nullptr};
    posix_spawn_file_actions_t redirect;
    posix_spawn_file_actions_init(&redirect);
    posix_spawn_file_actions_adddup2(&redirect, ends_[1], STDIN_FILENO);
    const int failure = posix_spawn(&child_, arguments[0], &redirect, nullptr, arguments, environ);
    posix_spawn_file_actions_destroy(&redirect);
    ::close(ends_[1]);
    if (failure != 0) throw std::runtime_error{"posix_spawn failed"};
  }

  void join() const {
    int status = -1;
    ::waitpid(child_, &status, 0);
    CHECK(status == 0);
  }

  pid_t child_ = 0;
#endif
};

}  // namespace seam::test
