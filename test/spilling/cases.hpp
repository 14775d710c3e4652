#pragma once

// What `spilling` must do over any policy.
#include <algorithm>
#include <cstddef>
#include <random>
#include <string>
#include <vector>

#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/testing.hpp"
#include "transfer/place.hpp"

namespace seam::test::spills {

/// The rig with `spilling` over its policy.
template <class Rig, std::size_t Budget>
struct with_budget : Rig {
  spilling<policy_t<Rig>> policy{Rig::policy, {.budget = Budget}};
};

/// For the conformance suite, whose pipelines hold a few megabytes. A buffer that nothing holds
/// takes all of the budget as each test begins, so that the test's own start on the host.
template <class Rig>
struct crowded : with_budget<Rig, 8'000'000> {
  buffer<std::byte, spilling<policy_t<Rig>>> ballast{8'000'000, this->policy};
};

template <class B>
std::vector<buffer<int, B>> numbered_buffers(std::size_t buffers, std::size_t count,
                                             const B& policy) {
  std::vector<buffer<int, B>> all;
  all.reserve(buffers);
  for (std::size_t i = 0; i < buffers; ++i) {
    seam::copy(counting(count, static_cast<int>(100 * i)), all.emplace_back(count, policy));
  }
  return all;
}

inline void check_same(const std::vector<int>& got, const std::vector<int>& expected) {
  CHECK_THAT(transfers::difference(got, expected), Catch::Matchers::Equals(""));
}

/// Random loans, maps, copies and frees of buffers of several sizes, of which few fit at once.
template <class Rig, class B>
std::string run_model(Rig& rig, const B& policy, unsigned seed, int steps, std::size_t unit) {
  std::minstd_rand random{seed};
  const std::vector<int> source = counting(3 * unit, 7000);
  std::vector<buffer<int, B>> data;
  std::vector<std::vector<int>> model(6);
  const auto make = [&](std::size_t i) {
    model[i].assign(source.begin(),
                    source.begin() + static_cast<std::ptrdiff_t>(unit * (1 + random() % 3)));
    const std::span start = std::span{source}.first(model[i].size());
    return random() % 2 == 0 ? buffer<int, B>{backed_by, start, policy}
                             : buffer<int, B>{from_range, start, policy};
  };
  data.reserve(model.size());
  for (std::size_t i = 0; i < model.size(); ++i) data.push_back(make(i));
  std::vector<pending_copy> pending;
  for (int step = 0; step < steps; ++step) {
    const std::size_t i = random() % data.size();
    const std::size_t other = (i + 1 + random() % (data.size() - 1)) % data.size();
    const bool whole = random() % 3 == 0;
    const std::size_t offset = whole ? 0 : random() % unit;
    const std::size_t count = whole ? model[i].size() : 1 + random() % (unit - offset);
    const std::size_t shared = std::min(count, model[other].size());
    const std::span part = std::span{model[i]}.subspan(offset, count);
    std::vector<int> seen(part.begin(), part.end());
    switch (random() % 11) {
      case 0:
        add_to(rig, data[i], step, offset, count);
        for (int& value : part) value += step;
        continue;
      case 1:
        rig.add(lend(data[i], overwrite, offset, shared), lend(data[other], read_only, 0, shared),
                0);
        std::copy_n(model[other].begin(), shared, part.begin());
        continue;
      case 2:
        pending.push_back(copy_async(data[other].slice(0, shared), data[i].slice(offset, shared)));
        std::copy_n(model[other].begin(), shared, part.begin());
        continue;
      case 3:
        pending.push_back(copy_async(counting(count, step), data[i].slice(offset, count)));
        count_into(part, step);
        continue;
      case 4: {
        const auto mapped = data[i].map(read_write, offset, count);
        // Another range is lent meanwhile, which may bring the buffer in.
        if (splittable_backend<B> && offset != 0) {
          add_to(rig, data[i], 1, 0, 1);
          ++model[i][0];
        }
        for (int& value : mapped) value -= step;
        for (int& value : part) value -= step;
        continue;
      }
      case 5:
        seam::fill(data[i].slice(offset, count), step);
        std::ranges::fill(part, step);
        continue;
      case 6:
        prefetch(data[i]);
        continue;
      case 7:
        if (random() % 4 == 0) data[i] = make(i);
        continue;
      case 8:
        seam::copy(data[i].slice(offset, count), seen);
        break;
      case 9:
        seen.resize(2);
        seam::copy(indexed(data[i], std::vector{offset + count - 1, offset}), seen);
        if (seen[0] != part.back() || seen[1] != part.front())
          return "indices at step " + std::to_string(step);
        continue;
      default:
        seen = contents(data[i].map_async(read_only, offset, count).get());
    }
    if (!std::ranges::equal(seen, part)) return "step " + std::to_string(step);
  }
  for (std::size_t i = 0; i < data.size(); ++i) {
    if (contents(data[i]) != model[i]) return "buffer " + std::to_string(i) + " at the end";
  }
  return source == counting(source.size(), 7000) ? "" : "the source has changed";
}

/// The upstream is tracked, so that the budget is checked against what it really gave.
template <class Rig>
void random_use_agrees_with_plain_vectors(std::size_t unit = 50) {
  adapted<Rig, tracked> rig;
  const std::size_t budget = 6 * unit * sizeof(int);
  const spilling policy{rig.policy, {.budget = budget, .pinned_limit = budget}};
  for (unsigned seed = 1; seed <= 3; ++seed) {
    CAPTURE(seed);
    CHECK_THAT(run_model(rig, policy, seed, 250, unit), Catch::Matchers::Equals(""));
  }
  const spilling_stats stats = policy.stats();
  CHECK(stats.bytes_out > 10 * budget);
  CHECK(stats.held_bytes + stats.resident_bytes + stats.spilled_bytes + stats.host_bytes == 0);
  CHECK(rig.policy.stats().peak_bytes <= budget);
}

}  // namespace seam::test::spills
