#pragma once

#include <cerrno>
#include <cstddef>
#include <cstring>
#include <optional>
#include <string>

#include <seam/host/host_options.hpp>
#include <seam/memory/error.hpp>
#include <seam/platform/pages.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// Whole pages from the operating system.
struct page_run {
  void* base = nullptr;
  std::size_t length = 0;
  std::byte* start = nullptr;  // The aligned address within them.
};

inline void unmap_pages(const page_run& run) noexcept { unmap_pages(run.base, run.length); }

/// @throws out_of_memory, unsupported
inline page_run map_pages(std::size_t bytes, std::size_t alignment, huge_pages pages,
                          std::optional<unsigned> node) {
  if (!can_map_pages) {
    throw unsupported{"huge pages and NUMA nodes need Linux; leave them out of host_options"};
  }
  const std::size_t small_page = page_bytes();
  const std::size_t page = pages == huge_pages::none ? small_page : huge_page_bytes;
  const std::size_t given = pages == huge_pages::reserved ? page : small_page;
  if (alignment < page) alignment = page;

  page_run run;
  run.length = round_up(bytes, page) + (alignment > given ? alignment : 0);
  run.base = pages == huge_pages::reserved ? map_reserved_huge_pages(run.length)
                                           : map_anonymous(run.length, page_access::all);
  if (run.base == nullptr) {
    throw out_of_memory{"cannot map " + std::to_string(bytes) + " bytes of host memory; " +
                        (pages == huge_pages::reserved
                             ? "raise vm.nr_hugepages, or ask for huge_pages::transparent"
                             : "free some or ask for less")};
  }
  run.start = aligned_up(run.base, alignment);

  const auto refuse = [&](const char* call, const std::string& advice) {
    const int code = errno;
    unmap_pages(run);
    throw unsupported{call, code, "errno", std::strerror(code) + ("; " + advice)};
  };
  if (pages == huge_pages::transparent && !advise_huge_pages(run.base, run.length)) {
    refuse("madvise", "this kernel has no transparent huge pages, so ask for huge_pages::none");
  }
  if (node && !bind_to_node(run.base, run.length, *node)) {
    refuse("mbind", "choose a NUMA node that has memory and that this process may use");
  }
  // The reservation that mmap made counts the pages of all nodes, and ignores a cgroup's limit.
  if (pages == huge_pages::reserved && !commit_pages(run.start, bytes)) {
    unmap_pages(run);
    throw out_of_memory{"too few reserved huge pages for " + std::to_string(bytes) + " bytes" +
                        (node ? " on NUMA node " + std::to_string(*node) : "") +
                        "; raise the node's nr_hugepages or the cgroup's hugetlb limit, or ask for "
                        "huge_pages::transparent"};
  }
  return run;
}

}  // namespace seam::detail
