#pragma once

#include <cstddef>
#include <cstdlib>
#include <string_view>

#include <seam/memory/driver.hpp>

#include <seam/platform/fault_handler.hpp>

namespace seam::detail {

/// Text in a buffer of fixed size, so that a signal handler can compose it. The excess is dropped.
class report_text {
 public:
  report_text& operator<<(std::string_view words) noexcept {
    for (const char letter : words) {
      if (size_ + 1 < sizeof letters_) letters_[size_++] = letter;
    }
    return *this;
  }

  report_text& operator<<(std::size_t number) noexcept {
    if (number >= 10) *this << number / 10;
    return *this << std::string_view{&"0123456789"[number % 10], 1};
  }

  report_text& operator<<(const source_site& site) noexcept {
    if (site.line == 0) return *this << "an unknown place";
    return *this << site.file << ":" << static_cast<std::size_t>(site.line);
  }

  [[nodiscard]] const char* c_str() const noexcept { return letters_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  char letters_[1024] = {};
  std::size_t size_ = 0;
};

/// Ends the program with a report on standard error. Async-signal-safe.
[[noreturn]] inline void abort_with(const report_text& finding) noexcept {
  report_text line;
  line << "seam: " << finding.c_str() << "\n";
  write_error(line.c_str(), line.size());
  std::abort();
}

}  // namespace seam::detail
