#pragma once

#include <cstddef>
#include <optional>

namespace seam {

/// Which pages back the `host` policy's memory.
enum class huge_pages : unsigned char {
  none,         ///< Whatever the heap has.
  transparent,  ///< Aligned to 2 MiB and advised; the kernel may still use small pages.
  reserved,     ///< From the reserved pool of 2 MiB pages, or else `out_of_memory`.
};

/// Where the `host` policy puts its memory. With huge pages or a node, each allocation takes whole
/// pages, so put a `pool` on top for small ones.
struct host_options {
  std::size_t alignment = 64;           ///< The least alignment; a power of two.
  huge_pages pages = huge_pages::none;  ///< The page size.
  std::optional<unsigned> numa_node{};  ///< The node to bind to, such as high-bandwidth memory.
};

/// The `host` policy's queue. A kernel there is a function call, so it is always empty.
struct host_queue {};

}  // namespace seam
