#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>

namespace seam::detail {

/// Whether all of `range` may be read, and none of it written. It reads the list of the process's
/// mappings, so it is slow. Where there is no such list, it returns false.
[[nodiscard]] inline bool is_read_only([[maybe_unused]] std::span<const std::byte> range) noexcept {
#if defined(__linux__)
  const auto close = [](std::FILE* file) { static_cast<void>(std::fclose(file)); };
  const std::unique_ptr<std::FILE, decltype(close)> list{std::fopen("/proc/self/maps", "re"),
                                                         close};
  auto next = reinterpret_cast<std::uintptr_t>(range.data());
  const std::uintptr_t last = next + range.size();
  // The lines ascend, and start as in "7f00a000-7f00c000 r--p".
  char line[48] = {};
  while (list && std::fscanf(list.get(), " %47[^\n]%*[^\n]", line) == 1) {
    char* rest = nullptr;
    const std::uintptr_t begin = std::strtoul(line, &rest, 16);
    const std::uintptr_t end = std::strtoul(rest + 1, &rest, 16);
    if (end <= next) continue;
    if (begin > next || std::strncmp(rest, " r-", 3) != 0) return false;
    if (end >= last) return true;
    next = end;
  }
#endif
  return false;
}

}  // namespace seam::detail
