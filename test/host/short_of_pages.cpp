// A NUMA node or a cgroup that is short of huge pages lets mmap succeed, and fails the first touch.
// So does a file that is shorter than its mapping, and the linker's --wrap puts one in their place.
#include <seam/seam.hpp>

#include <cstddef>
#include <optional>
#include <utility>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_exception.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include "support/commits_pages.hpp"

namespace short_of_pages {

constexpr std::size_t page = std::size_t{2} << 20U;

/// The huge pages that the next mapping really gets.
std::optional<std::size_t> pages_left;

extern "C" void* __real_mmap(void*, std::size_t, int, int, int, off_t);

extern "C" void* __wrap_mmap(void* at, std::size_t bytes, int access, int flags, int file,
                             off_t offset) {
  if ((flags & MAP_HUGETLB) == 0 || !pages_left) {
    return __real_mmap(at, bytes, access, flags, file, offset);
  }
  const int pool = memfd_create("huge pages", 0);
  REQUIRE(ftruncate(pool, static_cast<off_t>(*std::exchange(pages_left, {}) * page)) == 0);
  void* const room = __real_mmap(nullptr, bytes + page, PROT_NONE, MAP_PRIVATE, pool, 0);
  void* const mapped = __real_mmap(seam::detail::aligned_up(room, page), bytes, access,
                                   MAP_SHARED | MAP_FIXED, pool, 0);
  close(pool);
  return mapped;
}

TEST_CASE("reserved huge pages that cannot be touched are out_of_memory", "[host]") {
  if (!seam::test::commits_pages()) SKIP("MADV_POPULATE_WRITE needs Linux 5.14, not emulated");
  const auto node = GENERATE(std::optional<unsigned>{}, std::optional<unsigned>{0});
  try {
    const seam::host policy{{.pages = seam::huge_pages::reserved, .numa_node = node}};
    pages_left = 2;
    CHECK(seam::vector<char, seam::host>(2 * page, 'x', policy).back() == 'x');

    using Catch::Matchers::ContainsSubstring;
    pages_left = 2;
    CHECK_THROWS_MATCHES(
        (seam::vector<char, seam::host>(2 * page + 1, 'x', policy)), seam::out_of_memory,
        Catch::Matchers::MessageMatches(ContainsSubstring("4194305 bytes") &&
                                        ContainsSubstring(node ? "NUMA node 0" : "cgroup")));
  } catch (const seam::unsupported& lack) {
    SKIP(lack.what());
  }
}

}  // namespace short_of_pages
