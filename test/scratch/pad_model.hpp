#pragma once

#include "scratch/reference.hpp"
#include "scratch/unreliable.hpp"

#include <seam/seam.hpp>

#include <catch2/catch_test_macros.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace seam::test {

/// Random requests from several threads against a reference of two numbers per tile.
///
/// Every element holds its position and the version of its tile. A pull must show, for its interior
/// and each neighbour in its halo, a version between the last one certain before the pull was made
/// and the last one attempted by then. Edits that are dropped carry a version that is never valid.
template <backend B>
class pad_model {
 public:
  template <class Engine>
  pad_model(const B& policy, const Engine& engine, unsigned seed, bool failing)
      : seed_{seed},
        failing_{failing},
        tiles_{tiling_for(seed)},
        luck_{seed},
        pad_{failing ? tiled_array{source_, tiles_} : tiled_array{array_, tiles_}, 6, policy,
             unreliable_engine<Engine>{engine, &luck_}} {
    luck_.delay_percent = 10;
    luck_.failure_percent = failing ? 5 : 0;
  }

  void run(unsigned threads, unsigned steps) {
    std::vector<std::thread> crew;
    crew.reserve(threads);
    for (unsigned n = 0; n < threads; ++n) crew.emplace_back([=, this] { work(n, steps); });
    for (auto& thread : crew) thread.join();
    pad_.drain();
    INFO("seed " << seed_ << (failing_ ? ", with failures" : ""));
    REQUIRE(complaint_ == "");  // NOLINT(readability-container-size-empty): shows the text.
    REQUIRE(verified_ > 0U);
    std::vector<int> expected(array_.size());
    for (std::size_t at = 0; at < expected.size(); ++at)
      expected[at] = value(records_[tile_of(at)].certain, at);
    REQUIRE(array_ == expected);
  }

 private:
  using pad_type = scratchpad<int, 2, B>;
  static constexpr int dropped = 30000;
  static constexpr int writer = -1;

  struct record {
    std::atomic<int> users{0};
    std::atomic<int> certain{0};
    std::atomic<int> attempted{0};
  };

  struct visit {
    typename pad_type::pull_type pull;
    std::size_t index = 0;
    bool writes = false;
    bool fetched = true;
    std::vector<int> lowest, highest;
  };

  static int value(int version, std::size_t at) { return version * 256 + static_cast<int>(at); }

  static tiling<2> tiling_for(unsigned seed) {
    const auto tiles = tiling<2>{{11, 13}, {3, 4}}.with_halo(
        {seed % 2, seed % 4}, seed % 3 == 0 ? boundary::wrap : boundary::clamp);
    return seed % 4 == 3 ? tiles.within({1, 1}, {9, 11}) : tiles;
  }

  /// What lies outside the tiles' region counts as one more tile, which nobody writes.
  std::size_t tile_of(std::size_t at) const {
    const std::size_t y = at / 13 - tiles_.region_origin()[0];
    const std::size_t x = at % 13 - tiles_.region_origin()[1];
    const bool inside = y < tiles_.region_extents()[0] && x < tiles_.region_extents()[1];
    return inside ? tiles_.index_of({y / 3, x / 4}) : tiles_.count();
  }

  void work(unsigned thread, unsigned steps) {
    std::mt19937 random{seed_ * 64 + thread};
    std::deque<visit> open;
    try {
      for (unsigned step = 0; step < steps || !open.empty(); ++step) {
        if (step < steps && open.size() < 3 && random() % 2 == 0) {
          begin(open, random);
        } else if (!open.empty()) {
          end(open.front(), random);
          leave(open.front());
          open.pop_front();
        }
        if (random() % 64 == 0) pad_.invalidate();
      }
    } catch (const std::exception& failure) {
      const std::lock_guard lock{mutex_};
      complaint_ = failure.what();
    }
  }

  void begin(std::deque<visit>& open, std::mt19937& random) {
    visit next;
    next.index = random() % tiles_.count();
    next.writes = random() % 2 == 0;
    next.fetched = !next.writes || random() % 4 != 0;
    auto& users = records_[next.index].users;
    int seen = next.writes ? 0 : users.load();
    if (seen == writer || !users.compare_exchange_strong(seen, next.writes ? writer : seen + 1))
      return;
    for (const record& each : records_) next.lowest.push_back(each.certain);
    try {
      next.pull = next.fetched ? pad_.pull(next.index) : pad_.pull(next.index, overwrite);
    } catch (const scratch_full&) {
      return leave(next);
    }
    for (const record& each : records_) next.highest.push_back(each.attempted);
    open.push_back(std::move(next));
  }

  void leave(const visit& done) { records_[done.index].users -= done.writes ? writer : 1; }

  void end(visit& current, std::mt19937& random) {
    typename pad_type::tile_type held;
    try {
      if (random() % 8 == 0 && current.pull.cancel()) return;
      if (random() % 8 == 0) (void)current.pull.wait_for(std::chrono::microseconds{20});
      held = current.pull.get();
    } catch (const planted_fault&) {
      if (!failing_) throw;
    } catch (const scratch_full&) {
      if (!failing_) throw;
    }
    current.pull = {};
    if (!held.valid()) return;
    if (current.fetched) verify(held, current);
    if (current.writes) write(held, random);
    if (held.valid()) pad_.drop(std::move(held));
  }

  template <class Host, class Visit>
  void for_each_element(const tile_shape<2>& shape, Host host, Visit visit_element) {
    const auto view = shape.view(host);
    for_each_position(shape.extents(), [&](const coordinates<2>& place) {
      const auto position = *source_of(tiles_, shape, place);
      visit_element(view[place], position[0] * 13 + position[1]);
    });
  }

  void verify(const typename pad_type::tile_type& held, const visit& current) {
    for_each_element(held, held.map(read_only), [&](int found, std::size_t at) {
      const int low = current.lowest[tile_of(at)];
      const int high = current.highest[tile_of(at)];
      if (found == value(found / 256, at) && low <= found / 256 && found / 256 <= high) return;
      throw std::logic_error{"tile " + std::to_string(held.index()) + " shows " +
                             std::to_string(found) + " at " + std::to_string(at) +
                             ", not a version from " + std::to_string(low) + " to " +
                             std::to_string(high)};
    });
    ++verified_;
  }

  void write(typename pad_type::tile_type& held, std::mt19937& random) {
    record& state = records_[held.index()];
    const int version = random() % 4 == 0 ? dropped : ++state.attempted;
    for_each_element(held, held.map(overwrite),
                     [&](int& element, std::size_t at) { element = value(version, at); });
    if (version == dropped) return;
    auto pushed = random() % 4 == 0 ? pad_.write_back(held) : pad_.push(std::move(held));
    // Where nothing fails, a push is certain once it is made, and nobody need wait for it.
    while (failing_ && pushed.valid()) {
      try {
        if (random() % 8 != 0 || !pushed.cancel()) pushed.get();
      } catch (const planted_fault&) {  // NOLINT(bugprone-empty-catch): tried again below.
      }
      if (pushed.valid()) pushed = pad_.push(pushed.reclaim());
    }
    state.certain = version;
  }

  unsigned seed_;
  bool failing_;
  tiling<2> tiles_;
  mishaps luck_;
  std::vector<int> array_ = counting(11 * 13);
  unreliable_source<int> source_{array_, luck_};
  std::vector<record> records_{tiles_.count() + 1};
  pad_type pad_;
  std::atomic<unsigned> verified_{0};
  std::mutex mutex_;
  std::string complaint_;
};

/// Runs the model with delayed copies, and again with failing ones, for each seed below `seeds`.
template <backend B, class Engine>
void check_pad_model(const B& policy, const Engine& engine, unsigned seeds = 4,
                     unsigned steps = 300) {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    for (const bool failing : {false, true})
      pad_model<B>{policy, engine, seed, failing}.run(3, steps);
  }
}

}  // namespace seam::test
