#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include <seam/platform/file_mapping.hpp>
#include <seam/platform/fork.hpp>
#include <seam/platform/process_wide.hpp>
#include <seam/shape/size.hpp>
#include <seam/transfer/detail/page_source.hpp>
#include <seam/transfer/detail/staging_plan.hpp>

namespace seam::detail {

/// The parts of one file's page cache that are pinned for devices to read.
///
/// The file is mapped and pinned in *segments*. Unpinning waits for the whole device, so a segment
/// stays until the file is closed or changes, or the process reaches its limit.
///
/// A write in place changes the pinned pages themselves. But truncating gives the file new pages,
/// and leaves the pinned ones as they were. So a segment serves only while the file's stamp is the
/// one that it was made under.
class pinned_pages {
 public:
  pinned_pages() = default;
  pinned_pages(const pinned_pages&) = delete;
  pinned_pages& operator=(const pinned_pages&) = delete;
  ~pinned_pages() { release(); }

  /// Null if `pin` is likely to succeed now, and otherwise the reason.
  [[nodiscard]] const char* obstacle(const std::optional<file_stamp>& stamp) const {
    if (refused_) return "the system or the driver cannot pin this file's pages, so it is read";
    if (!stamp || !stamp->is_settled()) return "the file has only just changed, so it is read";
    if (std::min<std::uint64_t>(stamp->bytes, segment_bytes) > limit()) {
      return "SEAM_MAPPED_LIMIT is less than one segment, so the file is read";
    }
    return nullptr;
  }

  /// The file's bytes from `offset` on: at most `count`, and within one segment.
  [[nodiscard]] file_stretch pin(int descriptor, std::uint64_t offset, std::size_t count,
                                 const page_pinner& pinner) {
    const auto lead = static_cast<std::size_t>(offset % segment_bytes);
    const std::size_t bytes = std::min(count, segment_bytes - lead);
    const std::lock_guard one_at_a_time{mutex_};  // Or several threads would pin one segment.
    const std::optional<file_stamp> stamp = stamp_of(descriptor);
    if (obstacle(stamp) != nullptr || stamp->bytes < offset + bytes) return {bytes};
    if (std::exchange(stamp_, *stamp) != *stamp) release();
    segment found = find(offset - lead, pinner.api);
    if (!found.keeper) found = add(descriptor, offset - lead, pinner);
    if (!found.keeper) return {bytes};
    return {bytes, found.start + lead, std::move(found.keeper)};
  }

  /// Lets go of all the file's segments. Those that a copy is using end with that copy.
  void release() noexcept {
    if (made_in_.inherited()) return;
    std::list<segment> own;  // It ends after the lock.
    const std::lock_guard lock{all_.mutex};
    for (auto each = all_.segments.begin(); each != all_.segments.end();) {
      if (const auto at = each++; at->file == this) own.splice(own.end(), all_.segments, at);
    }
  }

 private:
  static constexpr std::size_t segment_bytes = std::size_t{64} << 20U;

  struct segment {
    const pinned_pages* file = nullptr;
    std::uint64_t offset = 0;
    const void* api = nullptr;
    const std::byte* start = nullptr;
    std::shared_ptr<void> keeper{};
  };

  struct all_segments {
    static constexpr const char* name = "pinned file segments";
    std::mutex mutex;             // No segment ends under it.
    std::list<segment> segments;  // The least recently used first.
    std::atomic<std::size_t> bytes{0};
  };

  /// Pages that count towards the limit until they are unmapped, which may be put off.
  struct mapping {
    explicit mapping(std::size_t counted) noexcept : bytes{counted} {}
    mapping(const mapping&) = delete;
    mapping& operator=(const mapping&) = delete;
    ~mapping() {
      if (start != nullptr) unmap_pages(start, bytes);
      if (is_counted) process_wide<all_segments>().bytes -= bytes;
    }

    std::size_t bytes;
    std::byte* start = nullptr;
    bool is_counted = false;
  };

  static std::size_t limit() {
    const std::size_t given = number_in_environment("SEAM_MAPPED_LIMIT", 1, max_bytes);
    return given != 0 ? given : usable_memory() / 4;
  }

  segment find(std::uint64_t offset, const void* api) {
    const std::lock_guard lock{all_.mutex};
    const auto found = std::ranges::find_if(all_.segments, [&](const segment& each) {
      return each.file == this && each.offset == offset && each.api == api;
    });
    if (found == all_.segments.end()) return {};
    all_.segments.splice(all_.segments.end(), all_.segments, found);
    return *found;
  }

  segment add(int descriptor, std::uint64_t offset, const page_pinner& pinner) {
    const auto bytes =
        static_cast<std::size_t>(std::min<std::uint64_t>(stamp_.bytes - offset, segment_bytes));
    const auto pages = std::make_shared<mapping>(bytes);
    if (!make_room(*pages)) return {};
    pages->start = map_file_pages(descriptor, offset, bytes);
    const segment made{this, offset, pinner.api, pages->start,
                       pages->start != nullptr
                           ? pinner.pin({pages->start, round_up(bytes, page_bytes())}, pages)
                           : nullptr};
    if (!made.keeper) {
      refused_ = stamp_of(descriptor) == stamp_;  // Or else it has shrunk just now.
      return {};
    }
    const std::lock_guard lock{all_.mutex};
    return all_.segments.emplace_back(made);
  }

  /// Counts the pages, after releasing the oldest segments if need be. False if those are in use,
  /// or their release is put off.
  bool make_room(mapping& pages) {
    for (const std::size_t most = limit();;) {
      std::list<segment> oldest;  // It ends after the lock.
      const std::lock_guard lock{all_.mutex};
      pages.is_counted = all_.bytes + pages.bytes <= most;
      if (pages.is_counted) all_.bytes += pages.bytes;
      if (pages.is_counted || all_.segments.empty()) return pages.is_counted;
      oldest.splice(oldest.end(), all_.segments, all_.segments.begin());
    }
  }

  all_segments& all_ = process_wide<all_segments>();
  process_stamp made_in_;
  std::mutex mutex_;
  file_stamp stamp_;  // The one that the segments were made under.
  std::atomic<bool> refused_{false};
};

}  // namespace seam::detail
