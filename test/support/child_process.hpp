#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/interfaces/catch_interfaces_capture.hpp>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace seam::test {

/// How a child process ended.
struct child_outcome {
  int signal = 0;      ///< The one that killed it, or 0.
  int status = 0;      ///< Otherwise, its exit status.
  std::string output;  ///< Its standard output.
  std::string errors;  ///< Its standard error.
};

namespace child_detail {

// Taken before main: Khronos's ICD loader cuts its list of drivers short where it stands.
inline const std::vector<std::string> first_environment = [] {
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) all.emplace_back(*entry);
  return all;
}();

inline std::string drain(std::FILE* file) {
  std::string text;
  REQUIRE(std::fseek(file, 0, SEEK_SET) == 0);
  for (int letter = 0; (letter = std::fgetc(file)) != EOF;) text += static_cast<char>(letter);
  std::fclose(file);
  return text;
}

inline child_outcome run_this_test_again() {
  std::string filter;
  for (const char letter : Catch::getResultCapture().getCurrentTestName()) {
    if (letter == ',' || letter == '[' || letter == '*') filter += '\\';
    filter += letter;
  }
  std::FILE* const out = std::tmpfile();
  std::FILE* const errors = std::tmpfile();
  REQUIRE(bool{out != nullptr && errors != nullptr});
  posix_spawn_file_actions_t redirect;
  posix_spawn_file_actions_init(&redirect);
  posix_spawn_file_actions_adddup2(&redirect, fileno(out), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&redirect, fileno(errors), STDERR_FILENO);
  std::string program = std::filesystem::read_symlink("/proc/self/exe");
  std::vector<char*> arguments{program.data(), filter.data(), nullptr};
  if (char* const emulator = std::getenv("SEAM_TEST_EMULATOR")) {
    arguments.insert(arguments.begin(), emulator);
  }
  pid_t child = 0;
  std::vector<std::string> settings = first_environment;
  settings.emplace_back("SEAM_TEST_CHILD=1");
  std::vector<char*> environment(settings.size() + 1);
  for (std::size_t i = 0; i < settings.size(); ++i) environment[i] = settings[i].data();
  const int failure =
      posix_spawnp(&child, arguments[0], &redirect, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&redirect);
  int how = 0;
  REQUIRE(bool{failure == 0 && waitpid(child, &how, 0) == child});
  const std::string said = drain(errors);  // qemu adds a last line when a signal ends the child.
  return {WIFSIGNALED(how) ? WTERMSIG(how) : 0, WEXITSTATUS(how), drain(out),
          said.substr(0, said.find("qemu: uncaught target signal"))};
}

}  // namespace child_detail

/// Runs `body` in a new process, which exits with 0 if that returns. One call for each test case:
/// the child is this program running the same test, since a fork would lack the runtime's threads.
template <class Body>
child_outcome in_child(Body&& body) {
  if (std::getenv("SEAM_TEST_CHILD") == nullptr) return child_detail::run_this_test_again();
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(SIGABRT, SIG_DFL);
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  body();
  std::exit(0);
}

}  // namespace seam::test
