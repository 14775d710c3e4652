#pragma once

#include <cstdlib>

#include "scenarios.hpp"

// The scratchpad under faults, with each policy's default engine.
namespace faults {

template <class Rig>
void pulls_and_pushes(trial& t, Rig& rig) {
  auto policy = t.step("open", [&] { return rig.policy(); });
  numbers array{};
  std::iota(array.begin(), array.end(), 0);
  const seam::tiling<1> tiles{{length}, {length / 3}};
  auto pad = t.step("make a pad",
                    [&] { return seam::scratchpad{std::span<int>{array}, tiles, 2, policy}; });
  auto first = t.step("pull", [&] { return pad.pull(0).get(); });
  launch(rig, t.step("lend", [&] { return seam::lend(first, seam::read_write); }), policy.queue());
  t.step("push", [&] { pad.push_now(std::move(first)); });

  auto second = t.step("pull another", [&] { return pad.pull_now(1); });
  for (int& value : t.step("map", [&] { return second.map(seam::read_write); })) ++value;
  t.step("write back", [&] { pad.write_back(second).get(); });
  pad.drop(std::move(second));

  auto third = t.step("pull into a used slot", [&] { return pad.pull_now(2); });
  launch(rig, t.step("lend", [&] { return seam::lend(third, seam::read_write); }), policy.queue());
  t.step("push again", [&] { pad.push_now(std::move(third)); });
  t.expect(counts_from(array, 1), "the array after its pushes");
  // The pad then dies with a pull in flight.
  static_cast<void>(t.step("last pull", [&] { return pad.pull(0); }));
}

template <class Rig>
void a_pipeline(trial& t, Rig& rig) {
  auto policy = t.step("open", [&] { return rig.policy(); });
  numbers input{};
  numbers output{};
  std::iota(input.begin(), input.end(), 0);
  const seam::tiling<1> tiles{{length}, {length / 3}};
  const auto one_more = [&](auto& in, auto& out) {
    auto from = seam::lend(in, seam::read_only);
    auto to = seam::lend(out, seam::overwrite);
    seam::copy(from, to);
    launch(rig, to, policy.queue());
  };
  t.step("run", [&] {
    seam::for_each_tile(policy, seam::tile_input{std::span<int>{input}, tiles},
                        seam::tile_output{std::span<int>{output}, tiles}, one_more, {.slots = 2});
  });
  t.expect(counts_from(input, 0) && counts_from(output, 1), "the pipeline's arrays");
}

/// The kernel is queued behind a pull that has not arrived.
template <class Rig>
void an_early_loan(trial& t, Rig& rig) {
  auto policy = t.step("open", [&] { return rig.policy(); });
  numbers array{};
  std::iota(array.begin(), array.end(), 0);
  const seam::tiling<1> tiles{{length}, {length}};
  t.step("pull, lend and push", [&] {
    numbers result{};
    seam::scratchpad pad{std::span<int>{array}, tiles, 1, policy};
    auto pending = pad.pull(0);
    launch(rig, seam::lend(pending, seam::read_write), policy.queue());
    pad.push(pending.get(), seam::tiled_array{std::span<int>{result}, tiles}, {0}).get();
    t.expect(counts_from(result, 1), "the result of a kernel behind a pull");
  });
}

/// Three windows' worth, through a ring of two.
template <class Rig>
void a_staged_copy(trial& t, Rig& rig) {
  auto policy = t.step("open", [&] { return rig.policy(); });
  std::array<int, 3072> host{};
  std::iota(host.begin(), host.end(), 0);
  auto data =
      t.step("allocate", [&] { return seam::buffer<int, decltype(policy)>{host.size(), policy}; });
  t.step("copy in", [&] { seam::copy(host, data); });
  launch(rig, t.step("lend", [&] { return seam::lend(data, seam::read_write); }), policy.queue());
  t.step("copy out", [&] { seam::copy(data, host); });
  t.expect(counts_from(host, 1), "a staged round trip");
}

/// Forces everything through the smallest ring of pinned windows, also on a CPU device.
template <class Rig>
void sweep_staging(const std::string& name, Rig& rig) {
  static constexpr std::array<std::array<const char*, 2>, 4> settings{
      {{"SEAM_STAGING_ROUTE", "staged"},
       {"SEAM_STAGING_FROM", "1"},
       {"SEAM_STAGING_WINDOW", "4096"},
       {"SEAM_STAGING_WINDOWS", "2"}}};
  struct environment {
    environment() {
      for (const auto& [variable, value] : settings) setenv(variable, value, 1);
    }
    environment(const environment&) = delete;
    ~environment() {
      for (const auto& setting : settings) unsetenv(setting[0]);
    }
  };
  const environment forced;
  sweep(name + ": staged copy", rig, a_staged_copy<Rig>);
  sweep(name + ": early loan", rig, an_early_loan<Rig>);
}

template <class Rig>
void sweep_pad(const std::string& name, Rig& rig) {
  sweep(name + ": scratchpad", rig, pulls_and_pushes<Rig>);
  sweep(name + ": pipeline", rig, a_pipeline<Rig>);
}

}  // namespace faults
