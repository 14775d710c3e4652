#pragma once

#include "support/portable/kernel.hpp"

#include <seam/seam.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace seam::examples {

/// Stands for the real work: it adds 1 to every word of the live pages.
PORTABLE_KERNEL(use_pages,
                (GLOBAL unsigned* cache, GLOBAL const unsigned* live, unsigned long page_words),
                { cache[live[row] * page_words + column] += 1; });

/// What one round does. A slot is the cache's room for one page.
struct round_plan {
  std::vector<unsigned> live;      ///< The slots that the kernel works on.
  std::vector<unsigned> swapped;   ///< The slots that get another page meanwhile.
  std::vector<unsigned> leaving;   ///< For each of those, the page that it holds,
  std::vector<unsigned> arriving;  ///< and the page that it is to hold.
};

/// Keeps some pages of a host store on the device. At first those are the store's first pages.
template <backend B>
class paged_cache {
 public:
  paged_cache(std::span<unsigned> store, std::size_t slots, std::size_t page_words, const B& device)
      : store_{store},
        page_words_{page_words},
        use_pages_{device},
        cache_{from_range, store.first(slots * page_words), device},
        live_{slots, device} {}

  /// Each direction is one transfer. A copy claims only the slots that it names, so on a
  /// splittable policy both run beside the kernel.
  void run(const round_plan& round) {
    const auto slots = seam::indexed(cache_, round.swapped, page_words_);
    auto out = seam::copy_async(slots, seam::indexed(store_, round.leaving, page_words_));
    // This copy overwrites what the first one reads, so seam starts it after that one.
    auto in = seam::copy_async(seam::indexed(store_, round.arriving, page_words_), slots);
    launch(round.live);
    seam::wait_all(out, in);
  }

  /// The same with one copy for each page, for comparison.
  void run_page_by_page(const round_plan& round) {
    launch(round.live);
    for (std::size_t i = 0; i < round.swapped.size(); ++i) {
      const auto slot = cache_.slice(round.swapped[i] * page_words_, page_words_);
      seam::copy(slot, store_.subspan(round.leaving[i] * page_words_, page_words_));
      seam::copy(store_.subspan(round.arriving[i] * page_words_, page_words_), slot);
    }
  }

  /// How that round's pages would reach the device, and why.
  [[nodiscard]] route_info route(const round_plan& round) {
    return seam::route_of(seam::indexed(store_, round.arriving, page_words_),
                          seam::indexed(cache_, round.swapped, page_words_));
  }

  /// Copies every slot to the store. `pages` says which page each one holds.
  void write_back(const std::vector<unsigned>& pages) {
    seam::copy(cache_, seam::indexed(store_, pages, page_words_));
  }

 private:
  void launch(const std::vector<unsigned>& live) {
    seam::copy(live, live_.slice(0, live.size()));
    // The loan has the address of the whole cache, but holds only the live slots.
    use_pages_(live.size(), page_words_, lend(seam::indexed(cache_, live, page_words_), read_write),
               lend(live_, read_only), page_words_);
  }

  std::span<unsigned> store_;
  std::size_t page_words_;
  launcher<use_pages, B> use_pages_;
  buffer<unsigned, B> cache_;
  buffer<unsigned, B> live_;
};

}  // namespace seam::examples
