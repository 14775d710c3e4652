#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>

#if defined(__linux__)
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include <seam/platform/control_groups.hpp>

// The operating system's virtual memory. A function that returns false or null leaves `errno` set.
namespace seam::detail {

inline std::size_t page_bytes() noexcept {
#if defined(__linux__)
  static const auto bytes = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  return bytes;
#else
  return 4096;
#endif
}

/// The start of the page that holds `address`.
inline std::byte* page_start(const void* address) noexcept {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  return reinterpret_cast<std::byte*>(number - number % page_bytes());
}

#if defined(__linux__)

inline constexpr bool can_map_pages = true;

/// What the program may do with a page.
enum class page_access : int { none = PROT_NONE, read = PROT_READ, all = PROT_READ | PROT_WRITE };

/// New pages of zeros, or null.
inline std::byte* map_anonymous(std::size_t bytes, page_access access, int flags = 0,
                                void* at = nullptr) noexcept {
  void* const start =
      ::mmap(at, bytes, static_cast<int>(access), MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  return start != MAP_FAILED ? static_cast<std::byte*>(start) : nullptr;
}

inline void unmap_pages(void* start, std::size_t bytes) noexcept { ::munmap(start, bytes); }

inline bool protect_pages(void* start, std::size_t bytes, page_access access) noexcept {
  return ::mprotect(start, bytes, static_cast<int>(access)) == 0;
}

/// Returns the memory to the system but keeps the addresses, where any access then faults.
inline bool discard_pages(void* start, std::size_t bytes) noexcept {
  return map_anonymous(bytes, page_access::none, MAP_FIXED, start) != nullptr;
}

/// New pages from the reserved pool of 2 MiB pages, or null.
inline std::byte* map_reserved_huge_pages(std::size_t bytes) noexcept {
  return map_anonymous(bytes, page_access::all, MAP_HUGETLB | (21 << MAP_HUGE_SHIFT));
}

/// Asks for transparent huge pages. `start` is the start of a page.
inline bool advise_huge_pages(void* start, std::size_t bytes) noexcept {
  return ::madvise(start, bytes, MADV_HUGEPAGE) == 0;
}

/// Leaves the pages out of every forked child. `start` is the start of a page.
inline bool keep_from_children(void* start, std::size_t bytes) noexcept {
  return ::madvise(start, bytes, MADV_DONTFORK) == 0;
}

/// The machine's memory, cut to the control groups' limit as it was at the first call.
inline std::size_t usable_memory() {
  static const std::size_t bytes =
      std::min(static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES)) * page_bytes(), memory_limit());
  return bytes;
}

inline bool bind_to_node(void* start, std::size_t bytes, unsigned node) noexcept {
  constexpr int bind_policy = 2;  // MPOL_BIND, whose header belongs to libnuma.
  constexpr unsigned word_bits = 8 * sizeof(unsigned long);
  constexpr unsigned max_nodes = 1024;
  unsigned long nodes[max_nodes / word_bits] = {};
  if (node < max_nodes) nodes[node / word_bits] = 1UL << (node % word_bits);
  return ::syscall(SYS_mbind, start, bytes, bind_policy, nodes, max_nodes + 1UL, 0U) == 0;
}

/// Takes the pages of a range now, and leaves their contents alone. Returns false where touching
/// one would have been `SIGBUS`, which Linux can tell from 5.14.
inline bool commit_pages(void* start, std::size_t bytes) noexcept {
  constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, which older headers lack.
  std::byte* const first = page_start(start);
  const auto lead = static_cast<std::size_t>(static_cast<std::byte*>(start) - first);
  return bytes == 0 || ::madvise(first, lead + bytes, populate_write) == 0 ||
         (errno != EFAULT && errno != ENOMEM);
}

/// Whether the page that holds `address` is mapped, but has no memory behind it yet.
inline bool is_untouched(const void* address) noexcept {
  unsigned char state = 0;
  return ::mincore(page_start(address), 1, &state) == 0 && (state & 1U) == 0;
}

#else

inline constexpr bool can_map_pages = false;

enum class page_access : int { none, read, all };

inline bool not_supported() noexcept { return errno = ENOTSUP, false; }
inline std::byte* map_anonymous(std::size_t, page_access) noexcept {
  return not_supported(), nullptr;
}
inline void unmap_pages(void*, std::size_t) noexcept {}
inline bool discard_pages(void*, std::size_t) noexcept { return not_supported(); }
inline std::byte* map_reserved_huge_pages(std::size_t) noexcept { return not_supported(), nullptr; }
inline bool advise_huge_pages(void*, std::size_t) noexcept { return not_supported(); }
inline bool keep_from_children(void*, std::size_t) noexcept { return not_supported(); }
inline std::size_t usable_memory() noexcept { return 0; }
inline bool bind_to_node(void*, std::size_t, unsigned) noexcept { return not_supported(); }
inline bool commit_pages(void*, std::size_t) noexcept { return true; }
inline bool is_untouched(const void*) noexcept { return false; }

#endif

/// For a large range that is about to be written whole. If nothing has touched it yet, this asks
/// for huge pages, which take a 512th of the page faults.
inline void prepare_to_overwrite(std::byte* start, std::size_t bytes) noexcept {
  constexpr std::size_t large = std::size_t{32} << 20U;
  if (bytes < large || !is_untouched(start + bytes / 2)) return;
  std::byte* const first = page_start(start + page_bytes() - 1);
  advise_huge_pages(first, static_cast<std::size_t>(page_start(start + bytes) - first));
}

}  // namespace seam::detail
