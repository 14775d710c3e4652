#include <catch2/catch_test_macros.hpp>

#include "heap.hpp"
#include "opencl_rig.hpp"
#include "pad_scenarios.hpp"
#if SEAM_WITH_STANDIN_VULKAN
#include "cuda_rig.hpp"
#endif

namespace faults::on_adaptors {

template <class Rig, template <class> class Adaptor>
struct adapted : Rig {
  using Rig::Rig;
  [[nodiscard]] auto policy() const { return Adaptor<decltype(Rig::policy())>{Rig::policy()}; }
};

// Each block is freed with its kernel queued, which must not reach the block's next owner.
template <class Rig>
void recycling(trial& t, Rig& rig) {
  auto pool = t.step("open", [&] { return rig.policy(); });
  t.step("reserve", [&] { pool.reserve(sizeof(numbers), seam::side::device); });
  for (int round = 0; round < 3; ++round) {
    auto data = t.step("allocate", [&] { return seam::buffer<int, decltype(pool)>{length, pool}; });
    auto host = t.step("map", [&] { return data.map(seam::overwrite); });
    std::iota(host.begin(), host.end(), round);
    t.step("unmap", [&] { host.unmap(); });
    if (round == 1) t.step("finish", [&] { pool.finish(); });
    expect_count(t, data, round, "a recycled block");
    launch(rig, t.step("lend", [&] { return seam::lend(data, seam::read_write); }), pool.queue());
  }
  t.step("finish", [&] { pool.finish(); });
  t.step("trim", [&] { pool.trim(); });
  t.expect(pool.stats().bytes_held == 0, "what the pool holds after a trim");
}

template <class Rig>
void a_pmr_container(trial& t, Rig& rig) {
  seam::memory_resource resource{t.step("open", [&] { return rig.policy(); })};
  auto data = t.step("allocate", [&] { return std::pmr::vector<int>(length, &resource); });
  std::iota(data.begin(), data.end(), 0);
  t.step("grow", [&] { data.reserve(2 * length); });
  launch(rig, t.step("lend", [&] { return seam::lend(resource, data, seam::read_write); }),
         resource.policy().queue());
  t.expect(counts_from(data, 1), "the loan's result");
}

TEST_CASE("a pool of whole allocations survives every fault") {
  adapted<opencl_rig<seam::cl_buffer>, seam::pool> rig;
  sweep_core("pool<cl_buffer>", rig);
  sweep("pool<cl_buffer>: existing memory", rig, existing_memory);
  sweep("pool<cl_buffer>: recycling", rig, recycling);
  sweep("pool<cl_buffer>: scratchpad", rig, pulls_and_pushes);
}

// `checked` remembers the last few thousand blocks and maps, which looks like a leak until that
// memory is full.
void fill_quarantine() {
  const seam::checked policy{seam::host{}};
  heap::arm(0);
  for (std::size_t before = 0; before != heap::live() + 1;) {
    before = heap::live() + 1;
    for (int i = 0; i < 64; ++i) policy.deallocate(policy.allocate(1));
  }
  heap::disarm();
}

TEST_CASE("checked survives every fault") {
  fill_quarantine();
  adapted<opencl_rig<seam::cl_buffer>, seam::checked> rig;
  sweep_core("checked<cl_buffer>", rig);
  sweep("checked<cl_buffer>: scratchpad", rig, pulls_and_pushes);
}

TEST_CASE("tracked survives every fault") {
  adapted<opencl_rig<seam::cl_svm<>>, seam::tracked> rig;
  sweep_core("tracked<cl_svm>", rig);
  sweep("tracked<cl_svm>: scratchpad", rig, pulls_and_pushes);
  sweep("tracked<cl_svm>: pmr", rig, a_pmr_container);
}

#if SEAM_WITH_STANDIN_VULKAN
template <class B>
struct small_pool : seam::pool<B> {
  explicit small_pool(const B& from) : seam::pool<B>{from, {.slab_bytes = 4096}} {}
};

TEST_CASE("a pool of slabs survives every fault") {
  adapted<cuda_rig<seam::cuda_gdr>, small_pool> rig{{.limits = seam::gdr_limits{4096, 4096}},
                                                    {.atom = 256, .coherent = false}};
  sweep_core("pool<cuda_gdr>", rig);
  sweep("pool<cuda_gdr>: recycling", rig, recycling);
  sweep("pool<cuda_gdr>: scratchpad", rig, pulls_and_pushes);
}

TEST_CASE("nested adaptors survive every fault") {
  fill_quarantine();
  adapted<adapted<cuda_rig<seam::cuda_device>, small_pool>, seam::checked> rig;
  sweep_core("checked<pool<cuda_device>>", rig);
}
#endif

}  // namespace faults::on_adaptors
