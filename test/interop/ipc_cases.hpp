#pragma once

// `export_ipc` here, and `import_ipc` in another process. Each test declares its importer after
// the buffers, which must outlive it.
#include <bit>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "ipc_importer.hpp"
#include "standin/control.hpp"

namespace seam::test {

using Catch::Matchers::ContainsSubstring;

static_assert(!ipc_backend<host>);

template <class Rig>
using api_of = typename detail::root_driver_of<policy_t<Rig>>::api;

template <class Rig>
void an_import_follows_the_exporters_work_and_shares_its_memory() {
  Rig rig;
  auto data = counting_buffer(1000, rig.policy);
  const importer<policy_t<Rig>> other;
  add_to(rig, data, 1);
  // A kernel's first launch may wait for every stream, and so may a first export or import.
  REQUIRE(other.ask({verb::import, 0, export_ipc(data)}) == "done");
  CHECK(other.ask({verb::read}) == "1 to 1000");

  constexpr bool waits = !detail::shares_events<api_of<Rig>>;
  stall queue{rig.hold(), std::chrono::milliseconds{waits ? 200 : 3000}};
  add_to(rig, data, 5);
  REQUIRE(other.ask({verb::import, 1, export_ipc(data)}) == "done");
  if (!waits) CHECK(other.ask({verb::poll, 1}) == "busy");
  CHECK(queue.stalled() != waits);
  if (waits) CHECK(other.ask({verb::read, 1}) == "6 to 1005");
  queue.end();
  CHECK(other.ask({verb::read, 1}) == "6 to 1005");

  // The mapping outlives one of two imports, and the end of an import waits for its work.
  CHECK(other.ask({verb::drop, 0}) == "done");
  CHECK(other.ask({.what = verb::fill, .name = 1, .value = 7}) == "done");
  CHECK(other.ask({verb::drop, 1}) == "done");
  CHECK(summary_of(contents(data)) == "7 x 1000");

  const std::vector<int> later = counting(1000, 50);
  stall again{rig.hold(), std::chrono::milliseconds{200}};
  add_to(rig, data, 1);
  const pending_copy upload = copy_async(later, data);
  REQUIRE(other.ask({verb::import, 0, export_ipc(data)}) == "done");
  CHECK(other.ask({verb::read}) == "50 to 1049");
}

template <class Rig>
void every_one_of_many_exports_publishes_its_work() {
  Rig rig;
  auto data = counting_buffer(100, rig.policy);
  const importer<policy_t<Rig>> other;
  for (int round = 1; round <= 40; ++round) {
    add_to(rig, data, 1);
    REQUIRE(other.ask({verb::import, 0, export_ipc(data)}) == "done");
    REQUIRE(other.ask({verb::read}) == summary_of(counting(100, round)));
  }
}

template <class Policy>
void check_export_needs_consent(buffer<int, Policy>& data) {
  CHECK_THROWS_AS(export_ipc(data), unsupported);
  CHECK_THROWS_WITH(export_ipc(data), ContainsSubstring("ipc_exposure::whole_allocation"));
  CHECK(export_ipc(data, ipc_exposure::whole_allocation).size_bytes() == data.size_bytes());
}

template <class Rig>
void a_buffer_that_shares_its_allocation_is_refused() {
  const Rig rig;
  const auto check_policy = [](const auto& policy, std::size_t count) {
    auto data = counting_buffer(count, policy);
    check_export_needs_consent(data);
    CHECK(bool{contents(data) == counting(count)});
  };
  check_policy(pool{rig.policy}, 256);
  check_policy(checked{pool{rig.policy}}, 256);
  check_policy(tracked{pool{rig.policy}}, 256);
  check_policy(pool{pool<policy_t<Rig>>{rig.policy}, {.exact = true}}, 256);
  // These fill their slab now, or nearly, and the pool will give it to others later.
  check_policy(pool{rig.policy}, 1 << 20);
  check_policy(pool{rig.policy, {.slab_bytes = 512}}, 64);
  check_policy(pool{checked{rig.policy}}, 250);

  const Rig owner;  // A policy does not wrap its own memory.
  auto whole = counting_buffer(101, owner.policy);
  const auto loan = lend(whole, read_write);
  for (const int first : {0, 1}) {
    auto part = buffer<int, policy_t<Rig>>::wrap(loan.data() + first, 100, rig.policy);
    check_export_needs_consent(part);
  }
}

template <class Rig>
void a_buffer_with_its_own_allocation_needs_no_consent() {
  const Rig rig;
  const Rig owner;
  const pool pooled{rig.policy};
  const auto exposed = [](const auto& policy, std::size_t count) {
    auto data = counting_buffer(count, policy);
    return export_ipc(data).exposed_bytes();
  };
  for (const std::size_t count : {1U, 101U, (3U << 18U) + 1}) {
    CHECK(exposed(rig.policy, count) == count * sizeof(int));
    CHECK(exposed(pool{rig.policy, {.exact = true}}, count) == count * sizeof(int));
    CHECK(exposed(tracked{checked{rig.policy}}, count) == count * sizeof(int) + 256);

    auto whole = counting_buffer(count, owner.policy);
    const auto loan = lend(whole, read_write);
    auto wrapped = buffer<int, pool<policy_t<Rig>>>::wrap(loan.data(), count, pooled);
    CHECK(export_ipc(wrapped).exposed_bytes() == count * sizeof(int));
  }
}

template <class Rig>
void pooled_and_small_buffers_are_found_within_their_allocations() {
  const Rig rig;
  const pool pooled{rig.policy};
  const pool exact{rig.policy, {.exact = true}};
  auto first = counting_buffer(100, pooled);
  auto second = counting_buffer(100, pooled);
  auto alone = counting_buffer(64, exact);
  auto beside = counting_buffer(64, exact);
  buffer<int, policy_t<Rig>> empty{rig.policy};
  const importer<policy_t<Rig>> other;

  const ipc_handle handle = export_ipc(second, ipc_exposure::whole_allocation);
  CHECK(handle.size_bytes() == 400);
  CHECK(handle.exposed_bytes() == pooled.stats().bytes_held);
  CHECK(export_ipc(alone).exposed_bytes() == 256);
  REQUIRE(other.ask({verb::import, 1, export_ipc(first, ipc_exposure::whole_allocation)}) ==
          "done");
  REQUIRE(other.ask({verb::import, 2, handle}) == "done");
  REQUIRE(other.ask({verb::import, 3, export_ipc(alone)}) == "done");
  REQUIRE(other.ask({verb::import, 4, export_ipc(beside)}) == "done");
  for (const int name : {2, 4}) {
    CHECK(other.ask({.what = verb::fill, .name = name, .value = name}) == "done");
    CHECK(other.ask({verb::drop, name}) == "done");
  }
  CHECK(summary_of(contents(second)) == "2 x 100");
  CHECK(summary_of(contents(beside)) == "4 x 64");
  CHECK(other.ask({verb::read, 1}) == "0 to 99");
  CHECK(other.ask({verb::read, 3}) == "0 to 63");
  REQUIRE(other.ask({verb::import, 5, export_ipc(empty)}) == "done");
  CHECK(other.ask({verb::read, 5}) == "nothing");
}

template <class Rig>
void bad_handles_and_held_buffers_are_refused() {
  const Rig rig;
  auto data = counting_buffer(1 << 20, rig.policy);
  const importer<policy_t<Rig>> other;
  {
    const auto mapped = data.map(read_only);
    CHECK_THROWS_AS(export_ipc(data), coherence_error);
  }
  const ipc_handle good = export_ipc(data);
  const auto changed = [&](auto change) {
    auto fields = std::bit_cast<detail::ipc_fields>(good);
    change(fields);
    return other.ask({verb::import, 0, std::bit_cast<ipc_handle>(fields)});
  };
  CHECK_THAT(other.ask({verb::import}), ContainsSubstring("export_ipc did not make this handle"));
  CHECK_THAT(other.ask({verb::import_doubles, 0, good}),
             ContainsSubstring("4 bytes, but these have 8"));
  CHECK_THAT(changed([](auto& f) { f.offset = 4; }), ContainsSubstring("do not lie within"));
  CHECK_THAT(changed([](auto& f) { f.bytes = ~3ULL; }), ContainsSubstring("do not lie within"));
  CHECK_THAT(changed([](auto& f) { f.bytes = 6; }), ContainsSubstring("no whole number"));
  CHECK_THAT(changed([](auto& f) { f.offset = 1, f.bytes = 4; }), ContainsSubstring("aligned"));
  CHECK_THAT(changed([](auto& f) { f.allocation = {}; }), ContainsSubstring("IpcOpenMemHandle"));
  CHECK(other.ask({verb::count_bytes, 0, good}) == "4194304");
#if !defined(SEAM_WITH_STANDIN_CUDA) && !defined(SEAM_WITH_STANDIN_HIP)
  CHECK_THROWS_WITH(import_ipc<int>(good, rig.policy), ContainsSubstring("in another process"));
#endif
  CHECK(contents(data) == counting(1 << 20));
}

template <class Rig>
void its_memory_cannot_be_exported(const std::string& reason) {
  const Rig rig;
  auto data = counting_buffer(8, rig.policy);
  CHECK_THROWS_AS(export_ipc(data), unsupported);
  CHECK_THROWS_WITH(export_ipc(data),
                    ContainsSubstring(rig.policy.info().name) && ContainsSubstring(reason));
  CHECK(contents(data) == counting(8));
}

#if defined(SEAM_WITH_STANDIN_CUDA) || defined(SEAM_WITH_STANDIN_HIP)

/// The stand-in lets a process import its own handle.
template <class Rig>
void whichever_call_fails_nothing_stays_open() {
  const long events = standin::live_handles("event");
  {
    const Rig rig;
    const Rig other;
    const pool pooled{other.policy};
    const reported_errors reported;
    auto data = counting_buffer(8, rig.policy);
    std::size_t nth = 0;
    for (bool hit = true; hit;) {
      standin::fail_call(++nth);
      std::optional<decltype(import_ipc<int>({}, pooled))> imported;
      detail::failure_of([&] { imported = import_ipc<int>(export_ipc(data), pooled); });
      hit = !standin::stop_failing().empty();
      if (imported || !hit) CHECK(contents(imported.value()) == counting(8));
      imported.reset();
      CHECK(standin::live_handles("ipc_memory") == 0);
    }
    CHECK(nth > 8);
  }
  CHECK(standin::live_handles("event") == events);
}

#endif

}  // namespace seam::test
