#pragma once

#include <cstddef>
#include <optional>

namespace seam {

/// Which pages back the `host` policy's memory.
///
/// Linux reserves huge pages for the whole machine, so a node, a cpuset or a cgroup can still be
/// short of them. `reserved` therefore takes its pages from `vm.nr_hugepages` during the
/// allocation, and throws there. That needs Linux 5.14; on an older kernel, such a shortage is
/// `SIGBUS` at the first touch. Without `numa_node`, the pages come from the allocating thread's
/// node first.
///
/// Ordinary and transparent pages are taken at the first touch. If `numa_node` is full then, the
/// kernel reclaims memory or kills a process; it does not use another node.
enum class huge_pages : unsigned char {
  none,         ///< Whatever the heap has.
  transparent,  ///< Aligned to 2 MiB and advised; the kernel may still use small pages.
  reserved,     ///< From the reserved pool of 2 MiB pages, or else `out_of_memory`.
};

/// Where the `host` policy puts its memory. Huge pages and nodes need Linux. With either, each
/// allocation takes whole pages, so put a `pool` on top for small ones.
struct host_options {
  std::size_t alignment = 64;           ///< The least alignment; a power of two.
  huge_pages pages = huge_pages::none;  ///< The page size.
  std::optional<unsigned> numa_node{};  ///< The node to bind to, such as high-bandwidth memory.
};

/// The `host` policy's queue. A kernel there is a function call, so it is always empty.
struct host_queue {};

}  // namespace seam
