#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "support/testing.hpp"
#include "transfer/arrays.hpp"

namespace seam::test::transfers {

/// What one array must hold, if every step so far had been blocking.
struct model_array {
  holder of = holder::vector;
  coordinates<2> extents;
  std::vector<int> values;
  bool set_aside = false;  ///< A step that is still going on has it, so no other may choose it.
};

/// The plain side of the model test, and its random choices. The same seed gives the same choices
/// with every standard library, which the standard's distributions would not.
class model_state {
 public:
  /// The arrays from this number on fail when they are read.
  static constexpr std::size_t healthy = arrays::most - 2;

  /// One seed in four has arrays of over 1 MiB, which are staged.
  explicit model_state(std::uint64_t seed)
      : random_{seed},
        smaller_{seed % 4 == 0 ? coordinates<2>{9, 29'133} : coordinates<2>{5, 7}},
        larger_{smaller_[0] + 4, smaller_[1] + 9} {
    constexpr auto kinds = static_cast<std::size_t>(holder::broken_source);
    // Every seed has two buffers, so that its steps often meet on the device.
    for (std::size_t array = 0; array < healthy; ++array) {
      add_array(array < 2 ? holder::buffer : static_cast<holder>(below(kinds)));
    }
    add_array(holder::broken_source);
    add_array(one_in(2) ? holder::shrunken_file : holder::shrunken_mapped_file);
  }

  [[nodiscard]] model_array& operator[](std::size_t array) { return arrays_[array]; }
  [[nodiscard]] std::size_t below(std::size_t limit) { return random_() % limit; }
  [[nodiscard]] bool one_in(std::size_t count) { return below(count) == 0; }
  [[nodiscard]] int any_value() { return static_cast<int>(below(1'000'000'000)); }
  [[nodiscard]] place all_of(std::size_t array) const {
    return whole_array(array, arrays_[array].extents);
  }

  /// A healthy array whose holder is `wanted`, if there is one that is not set aside.
  template <class Wanted>
  [[nodiscard]] std::optional<std::size_t> any_array(Wanted wanted) {
    std::vector<std::size_t> found;
    for (std::size_t array = 0; array < healthy; ++array) {
      if (!arrays_[array].set_aside && wanted(arrays_[array].of)) found.push_back(array);
    }
    if (found.empty()) return std::nullopt;
    return found[below(found.size())];
  }

  /// No step sets aside more than a few arrays, so there always is one.
  [[nodiscard]] std::size_t any_array() {
    return any_array([](holder /*of*/) { return true; }).value();
  }

  /// Extents that a place in either array can have.
  [[nodiscard]] coordinates<2> any_extents(std::size_t one, std::size_t other) {
    if (is_source(arrays_[one].of) || is_source(arrays_[other].of) || one_in(3)) return smaller_;
    return {1 + below(smaller_[0]), 1 + below(smaller_[1])};
  }

  [[nodiscard]] place any_place(std::size_t array, const coordinates<2>& extents) {
    const model_array& in = arrays_[array];
    place part{array, one_in(2) ? form::box : form::slice, lent::no, {in.extents, {0, 0}, extents}};
    if (is_lendable(in.of) && one_in(4)) part.through = lent::whole;
    if (extents == in.extents && (is_source(in.of) || !one_in(4))) part.as = form::whole;
    if (is_memory(in.of) && !part.is_lent() && one_in(5)) part.as = form::transposed;
    if (one_in(3)) {
      const std::size_t count = any_block_count(part.size());
      part.as = form::indexed;
      part.blocks = any_blocks(array, part.size() / count, count);
      if (part.is_lent() && one_in(2)) part.through = lent::blocks;
    }
    for (const std::size_t axis : {0U, 1U}) {
      part.shape.origin[axis] = below(in.extents[axis] - extents[axis] + 1);
    }
    return part;
  }

  [[nodiscard]] place any_place(std::size_t array) {
    return any_place(array, any_extents(array, array));
  }

  [[nodiscard]] place any_slice(std::size_t array) {
    place part = any_place(array);
    part.as = form::slice;
    part.through = lent::no;
    part.blocks.clear();
    return part;
  }

  /// A place that is only read, so it may name a block twice, or pass through a function.
  [[nodiscard]] place any_source(std::size_t array, const coordinates<2>& extents) {
    place part = any_place(array, extents);
    if (part.as == form::indexed && one_in(4)) part.blocks.back() = part.blocks.front();
    part.flipped = !part.is_lent() && !is_buffer(arrays_[array].of) && one_in(6);
    return part;
  }

  /// Where to copy that source to. Two indexed ends often have blocks of one length.
  [[nodiscard]] place any_target(std::size_t array, const place& source) {
    place part = any_place(array, source.shape.part);
    if (part.as == form::indexed && source.as == form::indexed && one_in(2)) {
      part.blocks = any_blocks(array, source.block_length(), source.blocks.size());
    }
    return part;
  }

  /// Indexed places of one array that share no block, with `count` blocks each.
  [[nodiscard]] std::vector<place> blocks_apart(std::size_t array, std::size_t places,
                                                std::size_t count) {
    const std::size_t most = std::min(smaller_[1], arrays_[array].values.size() / (places * count));
    const coordinates<2> extents{count, 1 + below(most)};
    const std::vector<std::size_t> all = any_blocks(array, extents[1], places * count);
    std::vector<place> parts(places, {array, form::indexed, lent::no, {{}, {}, extents}});
    for (std::size_t i = 0; i < all.size(); ++i) parts[i % places].blocks.push_back(all[i]);
    return parts;
  }

  [[nodiscard]] std::vector<int> values_at(const place& part) const {
    return part.gather(arrays_[part.array].values);
  }

  void store(const place& part, const std::vector<int>& values) {
    part.scatter(values, arrays_[part.array].values);
  }

  void add(const place& part, int amount) {
    std::vector<int> values = values_at(part);
    int* const first = values.data();
    for (std::size_t i = 0, count = values.size(); i < count; ++i) first[i] += amount;
    store(part, values);
  }

  /// Adds a step to the history that a failure prints.
  void note(const std::string& step, std::initializer_list<place> parts = {}) {
    history_ += '\n' + step;
    for (const place& part : parts) history_ += " [" + describe(arrays_[part.array].of, part) + ']';
  }

  [[nodiscard]] const std::string& history() const { return history_; }

 private:
  /// A divisor of `size`.
  std::size_t any_block_count(std::size_t size) {
    std::size_t count = 1 + below(std::min(size, std::size_t{200}));
    while (size % count != 0) --count;
    return count;
  }

  /// Different indices. Some lists ascend, so that neighbouring blocks become one run.
  std::vector<std::size_t> any_blocks(std::size_t array, std::size_t length, std::size_t count) {
    const std::size_t available = arrays_[array].values.size() / length;
    std::vector<std::size_t> blocks;
    std::set<std::size_t> taken;
    while (blocks.size() < count) {
      const std::size_t block = below(available);
      if (taken.insert(block).second) blocks.push_back(block);
    }
    if (one_in(4)) blocks.assign(taken.begin(), taken.end());
    return blocks;
  }

  void add_array(holder of) {
    const coordinates<2> extents = is_source(of) || one_in(3) ? smaller_ : larger_;
    arrays_.push_back({of, extents, counting(extents[0] * extents[1], any_value())});
  }

  std::mt19937_64 random_;
  coordinates<2> smaller_;
  coordinates<2> larger_;
  std::vector<model_array> arrays_;
  std::string history_;
};

}  // namespace seam::test::transfers
