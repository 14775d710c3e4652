#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>

#include <seam/memory/error.hpp>
#include <seam/platform/pages.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// The first of `bytes` that is not `expected`, or null.
inline const std::byte* first_other_than(std::byte expected,
                                         std::span<const std::byte> bytes) noexcept {
  if (bytes.empty() || (bytes[0] == expected &&
                        std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0)) {
    return nullptr;
  }
  const std::byte* found = bytes.data();
  while (*found == expected) ++found;
  return found;
}

/// What the unused bytes around a block hold, so that a write to them shows.
inline constexpr std::byte canary{0xA5};

inline void set_canaries(std::span<std::byte> unused) noexcept {
  std::memset(unused.data(), static_cast<int>(canary), unused.size());
}

/// Bytes on pages of their own, between two pages that fault. They end as near to the second as
/// their alignment allows, and canaries fill the rest.
class guarded_pages {
 public:
  guarded_pages() = default;
  guarded_pages(const guarded_pages&) = delete;
  guarded_pages& operator=(const guarded_pages&) = delete;
  ~guarded_pages() {
    if (base_ != nullptr) unmap_pages(base_, length_);
  }

  /// Maps the pages. Call it only once.
  /// @throws out_of_memory
  void open(std::size_t bytes, std::size_t alignment) {
    const std::size_t boundary = std::max(alignment, page_);
    const std::size_t usable = round_up(bytes, page_);
    const std::size_t length = usable + boundary + page_;
    base_ = map_anonymous(length, page_access::none);
    if (base_ == nullptr) refuse(bytes);
    length_ = length;
    pages_ = {aligned_up(base_ + page_, boundary), usable};
    bytes_ = pages_.subspan((usable - bytes) / alignment * alignment, bytes);
    if (!protect(0, usable, page_access::all)) refuse(bytes);
    set_canaries(before());
    set_canaries(after());
  }

  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return bytes_; }
  /// The address space that is taken, guard pages included.
  [[nodiscard]] std::size_t length() const noexcept { return length_; }
  [[nodiscard]] bool covers(const void* address) const noexcept {
    return address_of(address) - address_of(base_) < length_;
  }

  /// A canary that was overwritten, or null. The first and last pages must be readable.
  [[nodiscard]] const std::byte* dead_canary() const noexcept {
    const std::byte* const found = first_other_than(canary, after());
    return found != nullptr ? found : first_other_than(canary, before());
  }

  /// Makes every write fault. The pages are one mapping already, so the kernel need split none.
  void freeze() const noexcept { protect(0, pages_.size(), page_access::read); }

  /// Makes the pages that lie wholly within [begin, end) fault. It does nothing if the kernel has
  /// no room for another mapping.
  void forbid(std::size_t begin, std::size_t end) const noexcept {
    const std::size_t first = begin == 0 ? 0 : round_up(before().size() + begin, page_);
    const std::size_t last = end == bytes_.size() ? pages_.size() : page_of(end);
    if (first < last) protect(first, last, page_access::none);
  }

  /// Makes the pages that hold a byte of [begin, end) accessible. If the kernel has no room for
  /// another mapping, it does so for all the pages.
  void allow(std::size_t begin, std::size_t end) const noexcept {
    if (!protect(page_of(begin), page_of(end - 1) + page_, page_access::all)) {
      protect(0, pages_.size(), page_access::all);
    }
  }

  /// Returns the memory to the system but keeps the addresses, where any access now faults.
  void retire() const noexcept {
    if (!discard_pages(base_, length_)) {
      protect(0, pages_.size(), page_access::none);
    }
  }

 private:
  [[noreturn]] static void refuse(std::size_t bytes) {
    throw out_of_memory{"checked cannot map a host copy of " + std::to_string(bytes) +
                        " bytes; free some memory, or raise vm.max_map_count to three times the "
                        "number of live blocks"};
  }

  [[nodiscard]] std::span<std::byte> before() const noexcept {
    return {pages_.data(), bytes_.data()};
  }
  [[nodiscard]] std::span<std::byte> after() const noexcept {
    return pages_.subspan(before().size() + bytes_.size());
  }
  [[nodiscard]] std::size_t page_of(std::size_t byte) const noexcept {
    return (before().size() + byte) / page_ * page_;
  }

  bool protect(std::size_t first, std::size_t last, page_access rights) const noexcept {
    return protect_pages(pages_.data() + first, last - first, rights);
  }

  std::size_t page_ = page_bytes();
  std::byte* base_ = nullptr;
  std::size_t length_ = 0;
  std::span<std::byte> pages_;
  std::span<std::byte> bytes_;
};

}  // namespace seam::detail
