#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

#include <seam/platform/cpu.hpp>
#include <seam/platform/pages.hpp>

// Memory that is about to be pinned. Most of the time that pinning takes goes into finding and
// clearing pages, which a driver does on one thread, and in small pages.
namespace seam::detail {

inline constexpr std::size_t touched_piece_bytes = std::size_t{2} << 20U;  // One huge page.

/// Writes a zero to every page of a new mapping, on as many threads as pay and can be started.
inline void touch_pages(std::byte* start, std::size_t bytes) noexcept {
  std::atomic<std::size_t> next{0};
  const auto touch = [&] {
    for (std::size_t at = 0; (at = next.fetch_add(touched_piece_bytes)) < bytes;) {
      const std::size_t end = std::min(at + touched_piece_bytes, bytes);
      for (; at < end; at += page_bytes())
        static_cast<volatile std::byte*>(start)[at] = std::byte{};
    }
  };
  std::vector<std::thread> helpers;
  try {
    constexpr std::size_t most = 32;  // More only queue for the memory's bandwidth.
    const std::size_t threads = std::min({usable_cpus(), bytes / (2 * touched_piece_bytes), most});
    helpers.reserve(threads);
    while (helpers.size() + 1 < threads) helpers.emplace_back(touch);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the threads that there are do all the work.
  }
  touch();
  for (std::thread& each : helpers) each.join();
}

/// New pages that have memory behind them, huge ones if the system has those; or null. A forked
/// child does not get them, so the parent never has to copy one that a device is using.
/// `unmap_pages` frees them.
[[nodiscard]] inline std::byte* map_touched_pages(std::size_t bytes) {
  // The mapping would succeed, and touching it would make the system kill a process.
  if (bytes > usable_memory() / 2) return nullptr;
  const std::size_t kept = (bytes + page_bytes() - 1) / page_bytes() * page_bytes();
  std::byte* const mapped = map_anonymous(kept + touched_piece_bytes, page_access::all);
  if (mapped == nullptr) return nullptr;
  const std::size_t lead = (0 - reinterpret_cast<std::uintptr_t>(mapped)) % touched_piece_bytes;
  std::byte* const start = mapped + lead;
  if (lead != 0) unmap_pages(mapped, lead);
  unmap_pages(start + kept, touched_piece_bytes - lead);
  if (!keep_from_children(start, kept)) {
    unmap_pages(start, kept);
    return nullptr;
  }
  advise_huge_pages(start, kept);
  touch_pages(start, kept);
  return start;
}

}  // namespace seam::detail
