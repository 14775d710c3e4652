#pragma once

#include "paged_cache/paged_cache.hpp"

#include <seam/seam.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace seam::examples {

/// Stands for a server's scheduler: in each round it swaps a random half of the slots.
struct scheduler {
  scheduler(std::size_t pages, std::size_t slots)
      : resident(slots), absent(pages - slots), uses(pages) {
    std::iota(resident.begin(), resident.end(), 0U);
    std::iota(absent.begin(), absent.end(), static_cast<unsigned>(slots));
  }

  round_plan next() {
    round_plan round;
    round.live.resize(resident.size());
    std::iota(round.live.begin(), round.live.end(), 0U);
    std::ranges::shuffle(round.live, random);
    std::ranges::shuffle(absent, random);
    for (std::size_t i = 0; i < std::min(resident.size() / 2, absent.size()); ++i) {
      const unsigned slot = round.live.back();
      round.live.pop_back();
      round.swapped.push_back(slot);
      round.leaving.push_back(resident[slot]);
      round.arriving.push_back(absent[i]);
      std::swap(resident[slot], absent[i]);
    }
    for (const unsigned slot : round.live) ++uses[resident[slot]];
    return round;
  }

  std::vector<unsigned> resident;  ///< The page in each slot.
  std::vector<unsigned> absent;    ///< The pages that are only in the store.
  std::vector<unsigned> uses;      ///< For each page, the rounds in which it was live.
  std::mt19937 random{1};
};

/// Times the rounds with each way of swapping, and then checks every word of every page.
struct job {
  std::size_t pages = 131072;
  std::size_t slots = 32768;
  std::size_t page_words = 512;
  std::size_t rounds = 8;
  std::string route;
  double indexed_rate = 0;  ///< Bytes a second, out and in together.
  double loop_rate = 0;

  template <backend B>
  void run(const B& device) {
    std::vector<unsigned> store(pages * page_words);
    for (std::size_t i = 0; i < store.size(); ++i) store[i] = first_value(i);
    paged_cache cache{store, slots, page_words, device};
    scheduler plans{pages, slots};

    // The first round is not timed, because it loads the kernel and sets up the staging memory.
    const round_plan first = plans.next();
    route = cache.route(first).reason;
    cache.run(first);
    indexed_rate = rate(plans, device, [&](const round_plan& round) { cache.run(round); });
    loop_rate =
        rate(plans, device, [&](const round_plan& round) { cache.run_page_by_page(round); });

    cache.write_back(plans.resident);
    for (std::size_t i = 0; i < store.size(); ++i) {
      if (store[i] != first_value(i) + plans.uses[i / page_words])
        throw std::runtime_error{"page " + std::to_string(i / page_words) + " is wrong"};
    }
  }

  /// Words differ widely, so a page that lands in the wrong place shows.
  static unsigned first_value(std::size_t word) {
    return static_cast<unsigned>(word) * 2654435761U;
  }

  template <backend B, class Run>
  double rate(scheduler& plans, const B& device, const Run& run_round) const {
    std::chrono::duration<double> spent{};
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < rounds; ++i) {
      const round_plan round = plans.next();
      const auto began = std::chrono::steady_clock::now();
      run_round(round);
      device.finish();
      spent += std::chrono::steady_clock::now() - began;
      bytes += 2 * round.swapped.size() * page_words * sizeof(unsigned);
    }
    return static_cast<double>(bytes) / spent.count();
  }
};

}  // namespace seam::examples
