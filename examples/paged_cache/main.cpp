// A kernel works on the live pages of a cache, while other pages swap with a larger host store.
// The part to read is paged_cache.hpp.
#include "paged_cache/job.hpp"
#include "support/command_line.hpp"
#include "support/portable/run.hpp"

#include <cstdio>
#include <stdexcept>
#include <string>

int main(int count, char** words) try {
  using namespace seam::examples;
  job work;
  std::string backend;
  command_line line{
      "paged_cache",
      "Swaps the pages of a cache while a kernel works on it, and checks every page."};
  line.add_number("--pages", work.pages, 3, 1U << 30U, "in the host's store; default 131072");
  line.add_number("--slots", work.slots, 2, 1U << 30U, "pages on the device; default 32768");
  line.add_number("--page-words", work.page_words, 1, 1U << 24U,
                  "words of 4 bytes in a page; default 512");
  line.add_number("--rounds", work.rounds, 1, 1'000'000, "for each way of swapping; default 8");
  add_backend_option(line, backend);
  if (!line.parse(count, words)) return 0;
  if (work.slots >= work.pages) {
    throw std::invalid_argument{
        "the store must be larger than the cache; raise --pages, or lower --slots"};
  }
  run_on(work, backend);
  std::printf("route    %s\n", work.route.c_str());
  std::printf("indexed  %.3g GB/s, out and in together\n", work.indexed_rate / 1e9);
  std::printf("loop     %.3g GB/s, with one copy for each page\n", work.loop_rate / 1e9);
  std::printf("All %zu pages are right.\n", work.pages);
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "paged_cache: %s\n", failure.what());
  return dynamic_cast<const seam::examples::cannot_open*>(&failure) != nullptr ? 4 : 1;
}
