#pragma once

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <thread>
#include <vector>

#include <seam/seam.hpp>

/// What every GPU engine must do beyond the engine concept. A `Rig` has a `policy`, and `hold()`
/// stops the policy's queue until what it returns is destroyed. The kernel is a copy on that queue.
namespace seam::test::staging {

using bytes = std::vector<std::uint8_t>;

/// Small enough that one tile goes round the ring many times.
inline constexpr staging_options cramped{
    .threads = 3, .window = 4096, .windows = 2, .stage_from = 1, .route = staging_route::staged};

inline bytes noise(std::size_t count, std::size_t seed = 1) {
  bytes made(count);
  for (std::size_t i = 0; i < count; ++i) {
    made[i] = static_cast<std::uint8_t>((i + seed) * 0x9E3779B97F4A7C15U >> 56);
  }
  return made;
}

template <class A, class B>
bool same(const A& a, const B& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end());
}

template <class Rig>
auto engine_of(const Rig& rig, const staging_options& options) {
  return decltype(default_engine(rig.policy)){rig.policy.queue(), options};
}

/// Copies `in` to `out` through ragged tiles, and then again through tiles with a halo, where the
/// host's own copies are the reference.
template <class Rig, class Engine>
void round_trip(const Rig& rig, const Engine& engine, std::span<const std::uint8_t> in,
                std::span<std::uint8_t> out, std::size_t columns) {
  const tiling<2> tiles{{in.size() / columns, columns}, {61, 173}};
  for_each_tile(
      rig.policy, tile_input{in, tiles}, tile_output{out, tiles},
      [](auto& from, auto& to) { seam::copy(lend(from, read_only), lend(to, overwrite)); }, {},
      engine);
  REQUIRE(same(in, out));

  for (const boundary rule : {boundary::clamp, boundary::wrap, boundary::constant}) {
    const tiled_array source{in, tiles.with_halo({1, 2}, rule), std::uint8_t{7}};
    scratchpad tested{source, 2, rig.policy, engine};
    scratchpad reference{source, 1, host{}, inline_engine{}};
    for (const std::size_t index : {std::size_t{0}, tiles.count() / 2, tiles.count() - 1}) {
      auto seen = tested.pull_now(index);
      auto wanted = reference.pull_now(index);
      REQUIRE(same(seen.map(read_only), wanted.map(read_only)));
    }
  }
}

template <class Rig>
void stages_tiles(const Rig& rig) {
  const bytes in = noise(150 * 500);
  bytes out(in.size());
  const auto engine = engine_of(rig, cramped);
  CHECK(engine.status().pinned_bytes == 0);
  round_trip(rig, engine, in, out, 500);
  CHECK(engine.status().staged == 27);
  CHECK(engine.status().direct + engine.status().mapped == 0);
  // One ring serves both directions, unless they were busy at the same time.
  CHECK((engine.status().pinned_bytes == 2 * 4096 || engine.status().pinned_bytes == 4 * 4096));
}

/// The slots' earlier work is stuck behind the hold, so a lend that waited would never return, and
/// a kernel that did not follow its copy would see the old tile.
template <class Rig>
void lends_pending_pulls(const Rig& rig, const staging_options& options,
                         std::span<const std::uint8_t> in) {
  const std::size_t size = in.size() / 4;
  scratchpad pad{in, tiling<1>{{in.size()}, {size}}, 2, rig.policy, engine_of(rig, options)};
  buffer<std::uint8_t, decltype(rig.policy)> result{in.size(), rig.policy};
  const auto kernel = [&](auto& tile, std::size_t index) {
    seam::copy(lend(tile, read_only), result.slice(index * size, size));
  };
  std::vector<typename decltype(pad)::pull_type> pulls;
  {
    auto first = pad.pull_now(0);
    auto second = pad.pull_now(1);
    kernel(first, 0);  // A first launch may wait for the device.
    const auto held = rig.hold();
    kernel(first, 0);
    kernel(second, 1);
    pad.drop(std::move(first));
    pad.drop(std::move(second));
    pulls.push_back(pad.pull(2));
    pulls.push_back(pad.pull(3));
    kernel(pulls[1], 3);
    kernel(pulls[0], 2);
    CHECK_FALSE(pulls[0].ready());
    CHECK_FALSE(pulls[1].ready());
  }
  CHECK(same(result.map(read_only), in));
  for (auto& pull : pulls) pad.drop(pull.get());
}

/// The first pull fills the ring and is stuck, so the second cannot have started.
template <class Rig>
void cancels_waiting_pulls(const Rig& rig) {
  const bytes in = noise(5 * 20000);
  scratchpad pad{std::span{in}, tiling<1>{{in.size()}, {20000}}, 2, rig.policy,
                 engine_of(rig, cramped)};
  buffer<std::uint8_t, decltype(rig.policy)> sink{20000, rig.policy};
  typename decltype(pad)::pull_type stuck;
  typename decltype(pad)::pull_type later;
  {
    auto first = pad.pull_now(0);
    auto second = pad.pull_now(1);
    seam::copy(lend(first, read_only), sink);
    const auto held = rig.hold();
    seam::copy(lend(first, read_only), sink);
    pad.drop(std::move(first));
    stuck = pad.pull(2);
    pad.drop(std::move(second));
    CHECK(pad.pull(3).cancel());
    later = pad.pull(4);
  }
  for (auto* pull : {&stuck, &later}) {
    auto tile = pull->get();
    CHECK(same(tile.map(read_only), std::span{in}.subspan(tile.index() * 20000, 20000)));
  }
}

/// `policy` stages as `cramped` says. Each copy must follow the fill or copy before it.
template <backend B>
void stages_copies(const B& policy) {
  const std::size_t before = default_engine(policy).status().staged;
  const auto there_and_back = [&](std::size_t count) {
    const bytes in = noise(count, count);
    buffer<std::uint8_t, B> first{count + 2, policy};
    buffer<std::uint8_t, B> second{count + 2, policy};
    seam::fill(first, std::uint8_t{9});
    seam::copy(in, first.slice(1, count));
    seam::copy(first, second);
    bytes out(count + 2);
    seam::copy(second, out);
    return out.front() == 9 && out.back() == 9 && same(std::span{out}.subspan(1, count), in);
  };
  const std::size_t counts[]{1, 4095, 4097, 6143, 6145, 70001};
  bool right[std::size(counts)]{};
  {
    std::jthread threads[std::size(counts)];
    for (std::size_t i = 0; i < std::size(counts); ++i) {
      threads[i] = std::jthread{[&, i] { right[i] = there_and_back(counts[i]); }};
    }
  }
  for (const bool each : right) CHECK(each);
  CHECK(default_engine(policy).status().staged - before >= 2 * std::size(counts));
}

/// `policy` is the only one of its device, is new, and has the default settings.
template <backend B>
void stages_from_a_mebibyte(const B& policy) {
  const bytes large = noise(detail::staging_plan{{}}.ring_bytes(true));
  buffer<std::uint8_t, B> sink{large.size(), policy};
  // The first copies are over sooner than a ring could be pinned.
  for (int pass = 0; pass < 2; ++pass) seam::copy(large, sink);
  CHECK(default_engine(policy).status().pinned_bytes == 0);
  seam::copy(large, sink);
  CHECK(default_engine(policy).status().staged == 1);

  for (const std::size_t count : {(std::size_t{1} << 20) - 1, (std::size_t{1} << 20) + 3}) {
    buffer<std::uint8_t, B> target{count, policy};
    const bytes in = noise(count, count);
    bytes out(count);
    seam::copy(in, target);
    seam::copy(target, out);
    CHECK(same(out, in));
    CHECK(default_engine(policy).status().staged == 1 + (count >> 20) * 2);
  }
}

}  // namespace seam::test::staging
