#pragma once

#include <catch2/catch_test_macros.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <thread>

#include <seam/runtime/detail/api_handle.hpp>
#include <seam/runtime/graph.hpp>
#include <seam/runtime/stream_options.hpp>

#include "host/current_device_suite.hpp"
#include "host/pipeline_suite.hpp"
#include "host/staging_suite.hpp"
#include "scratch/engine_conformance.hpp"
#include "scratch/pad_model.hpp"
#include "scratch/written_sources.hpp"
#include "support/require.hpp"
#include "support/temporary_folder.hpp"

/// The staging suite on CUDA and HIP, which can tell pinned memory from pageable.
namespace seam::test::staging {

template <class B>
struct stream_rig {
  using api = typename B::driver_type::api;

  class held_stream {
   public:
    explicit held_stream(const B& policy) : policy_{policy} {
      const typename api::scope inside{policy.driver().place()};
      api::template call<&block>(&released_, policy.queue());
    }
    ~held_stream() {
      release();
      policy_.finish();
    }

    void release() noexcept { released_ = true; }

   private:
    static void block(void* flag) noexcept {
      while (!*static_cast<std::atomic<bool>*>(flag)) std::this_thread::yield();
    }

    B policy_;
    std::atomic<bool> released_{false};
  };

  [[nodiscard]] held_stream hold() const { return held_stream{policy}; }

  using pinned_memory = detail::api_handle<api, std::byte*, &api::free_pinned, true>;

  [[nodiscard]] pinned_memory pin(std::size_t count) const {
    const typename api::scope inside{policy.driver().place()};
    return {policy.driver().place(), api::allocate_pinned(count)};
  }

  B policy;
};

template <class B>
B open(std::string_view name, const staging_options& staging = {}) {
  typename B::options_type options;
  if constexpr (requires { options.staging; }) {
    options.staging = staging;
  } else {
    options.transfers.staging = staging;
  }
  // With these limits the CPU leaves all but the smallest copies to the engine.
  if constexpr (requires { options.limits; }) options.limits = {4096, 4096};
  try {
    return B::on_device(0, options);
  } catch (const unsupported& refusal) {
    skip_unless_expected(name, refusal.what());
  }
}

template <class B>
void goes_direct_from_pinned(const stream_rig<B>& rig) {
  constexpr std::size_t count = 150 * 500;
  const auto memory = rig.pin(2 * count);
  const std::span in{reinterpret_cast<std::uint8_t*>(memory.get()), count};
  const bytes values = noise(count);
  std::copy(values.begin(), values.end(), in.begin());
  const auto engine = engine_of(rig, {});
  round_trip(rig, engine, in, {in.data() + count, count}, 500);
  // Only the two corner tiles that need the boundary's constant are gathered.
  CHECK(engine.status().staged == 2);
  CHECK(engine.status().direct == 25);
  lends_pending_pulls(rig, {}, in);
}

/// Freeing waits for the device, and may keep every other thread out of the driver meanwhile.
template <class B>
void survives_a_free_behind_a_pending_pull(const stream_rig<B>& rig) {
  const bytes in = noise(std::size_t{1} << 20);
  scratchpad pad{std::span{in}, tiling<1>{in.size(), in.size()}, 1, rig.policy,
                 engine_of(rig, cramped)};
  buffer<std::uint8_t, B> result{in.size(), rig.policy};
  auto freed = rig.pin(4096);
  auto pending = pad.pull(0);
  seam::copy(lend(pending, read_only), result);
  freed = {};
  CHECK(same(result.map(read_only), in));
}

template <class B>
void follows_a_graph(const B& policy) {
  buffer source{from_range, counting(40), policy};
  auto step = capture(policy, [&] { seam::fill(source.slice(0, 10), 0); });
  scratchpad pad{source, tiling<1>{40, 10}, 4, policy};
  seam::fill(source, 1);
  CHECK(front_of(pad, 0) == 1);
  step.launch();
  CHECK(front_of(pad, 0) == 0);
}

template <class B>
void refuses_to_lend_a_failed_read(const B& policy) {
  const temporary_folder folder;
  folder.write("tiles", std::string(1 << 20, 'x'));
  const file_array<const char> file{folder.path("tiles")};
  std::filesystem::resize_file(folder.path("tiles"), 1 << 19);
  scratchpad pad{file, tiling<1>{1 << 20, 1 << 19}, 2, policy};
  buffer<char, B> seen{1 << 19, policy};
  auto whole = pad.pull(0);
  auto cut = pad.pull(1);
  CHECK_THROWS_AS(lend(cut, read_only), error);
  seam::copy(lend(whole, read_only), seen);
  CHECK(seen.map(read_only).back() == 'x');
}

template <class B>
void check_stream_engine(std::string_view name) {
  const stream_rig<B> rig{open<B>(name)};
  SECTION("as the default") { check_engine(rig.policy, default_engine(rig.policy)); }
  SECTION("in a small ring") { check_engine(rig.policy, engine_of(rig, cramped), 61); }
  SECTION("against the model") { check_pad_model(rig.policy, default_engine(rig.policy), 1, 150); }
  SECTION("pageable tiles are staged") { stages_tiles(rig); }
  SECTION("pinned tiles are not") { goes_direct_from_pinned(rig); }
  SECTION("lending a pending pull does not wait") {
    lends_pending_pulls(rig, cramped, noise(4 * 30001));
  }
  SECTION("nor does it need the driver") { survives_a_free_behind_a_pending_pull(rig); }
  SECTION("a pull that has not started can be cancelled") { cancels_waiting_pulls(rig); }
  SECTION("small tiles move in groups") { groups_small_tiles(rig.policy); }
  SECTION("slots are kept for the next pass") { keeps_slots(rig.policy); }
  SECTION("the report tells kernels from copies") { reports_waiting_for_kernels(rig); }
  SECTION("pinned arrays need no staging") { pins_arrays(rig.policy); }
  SECTION("a pad follows writes to its source") { follows_writes_to_a_buffer(rig.policy); }
  SECTION("and to a container") { follows_writes_to_a_vector(rig.policy); }
  SECTION("and a graph's launches") { follows_a_graph(rig.policy); }
  SECTION("a file that cannot be read is not lent") { refuses_to_lend_a_failed_read(rig.policy); }
  SECTION("pipelines make the device current") { makes_devices_current(rig.policy); }
  SECTION("only large copies are staged") { stages_from_a_mebibyte(rig.policy); }
}

}  // namespace seam::test::staging
