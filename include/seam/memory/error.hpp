#pragma once

#include <exception>
#include <new>
#include <stdexcept>
#include <string>

// The exceptions have default visibility, so that one shared library can catch what another throws.

namespace seam {

/// A failure of the driver or of the library, with the failed call when there was one.
class [[gnu::visibility("default")]] error : public std::runtime_error {
 public:
  /// An error that no driver call caused.
  explicit error(const std::string& message) : error{message, "", 0, ""} {}

  /// A failed driver call. `call` and `code_name` must have static storage duration, so that
  /// copying the exception cannot throw.
  error(const char* call, long code, const char* code_name, const std::string& advice)
      : error{std::string{call} + " failed with " + code_name + " (" + std::to_string(code) +
                  "): " + advice,
              call, code, code_name} {}

  /// The driver function that failed, or "".
  [[nodiscard]] const char* call() const noexcept { return call_; }
  /// The driver's own code, or 0.
  [[nodiscard]] long code() const noexcept { return code_; }
  /// The name of that code, or "".
  [[nodiscard]] const char* code_name() const noexcept { return code_name_; }

 private:
  error(const std::string& message, const char* call, long code, const char* code_name)
      : std::runtime_error{message}, call_{call}, code_{code}, code_name_{code_name} {}

  const char* call_;
  long code_;
  const char* code_name_;
};

/// This machine, driver or device lacks what was asked for.
class [[gnu::visibility("default")]] unsupported : public error {
 public:
  using error::error;
};

/// A guard or a loan conflicts with one that is still held.
class [[gnu::visibility("default")]] coherence_error : public error {
 public:
  using error::error;
};

/// Every slot of a scratchpad is held.
class [[gnu::visibility("default")]] scratch_full : public error {
 public:
  using error::error;
};

/// The memory asked for is not available.
class [[gnu::visibility("default")]] out_of_memory : public std::bad_alloc {
 public:
  /// `message` names the size and the remedy.
  explicit out_of_memory(const std::string& message) : message_{message} {}

  /// The message given at construction.
  [[nodiscard]] const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // The standard's one string whose copy cannot throw.
};

}  // namespace seam
