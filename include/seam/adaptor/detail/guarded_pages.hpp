#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <string>

#include <sys/mman.h>
#include <unistd.h>

#include <seam/core/error.hpp>
#include <seam/core/size.hpp>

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
    if (base_ != nullptr) ::munmap(base_, length_);
  }

  /// Once only.
  /// @throws out_of_memory
  void open(std::size_t bytes, std::size_t alignment) {
    const std::size_t boundary = larger(alignment, page_);
    const std::size_t usable = round_up(bytes, page_);
    const std::size_t length = usable + boundary + page_;
    void* const base = ::mmap(nullptr, length, PROT_NONE, anonymous, -1, 0);
    if (base == MAP_FAILED) refuse(bytes);
    base_ = static_cast<std::byte*>(base);
    length_ = length;
    pages_ = {aligned_up(base_ + page_, boundary), usable};
    bytes_ = pages_.subspan((usable - bytes) / alignment * alignment, bytes);
    if (!protect(0, usable, PROT_READ | PROT_WRITE)) refuse(bytes);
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
  void freeze() const noexcept { protect(0, pages_.size(), PROT_READ); }

  /// Makes the pages fault that hold no byte outside [begin, end), if the kernel can split them
  /// off.
  void forbid(std::size_t begin, std::size_t end) const noexcept {
    const std::size_t first = begin == 0 ? 0 : round_up(before().size() + begin, page_);
    const std::size_t last = end == bytes_.size() ? pages_.size() : page_of(end);
    if (first < last) protect(first, last, PROT_NONE);
  }

  /// Opens the pages that hold a byte of [begin, end); or else all, which needs no split.
  void allow(std::size_t begin, std::size_t end) const noexcept {
    if (!protect(page_of(begin), page_of(end - 1) + page_, PROT_READ | PROT_WRITE)) {
      protect(0, pages_.size(), PROT_READ | PROT_WRITE);
    }
  }

  /// Returns the memory to the system but keeps the addresses, where any access now faults.
  void retire() const noexcept {
    if (::mmap(base_, length_, PROT_NONE, anonymous | MAP_FIXED, -1, 0) == MAP_FAILED) {
      protect(0, pages_.size(), PROT_NONE);
    }
  }

 private:
  static constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;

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

  bool protect(std::size_t first, std::size_t last, int rights) const noexcept {
    return ::mprotect(pages_.data() + first, last - first, rights) == 0;
  }

  std::size_t page_ = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  std::byte* base_ = nullptr;
  std::size_t length_ = 0;
  std::span<std::byte> pages_;
  std::span<std::byte> bytes_;
};

}  // namespace seam::detail
