// Blocks go between random places on the host and random places on the GPU.
#include <cstddef>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string>

#include <malloc.h>

#include "cuda/scattered/by_hand.hpp"
#include "cuda/scattered/chunk_crew.hpp"
#include "cuda/scattered/host_memory.hpp"
#include "support/rows.hpp"

namespace blocks {

using namespace seam::bench;

void add_baseline(const block_work& work, const std::string& method,
                  const std::function<block_mover(word* device)>& open) {
  add_passes(work.name + '/' + method, work.bytes(), [=] {
    return block_passes(work, open_gpu(), [&](block_arrays<seam::cuda_device>& arrays) {
      return open(seam::lend(arrays.cache, seam::read_write).data());
    });
  });
}

void add_packing(const block_work& work) {
  for (const tuning style : {tuning::plain, tuning::tuned}) {
    add_baseline(work, method_name(style),
                 [=](word* device) { return packing_pipeline(device, style); });
  }
}

void add_batch([[maybe_unused]] const block_work& work) {
#if CUDART_VERSION >= 13000
  // CUDA recommends the looser order for sources from `malloc`.
  const bool loose = work.way == direction::up && work.store == pageable_store;
  const auto order = loose ? cudaMemcpySrcAccessOrderAny : cudaMemcpySrcAccessOrderStream;
  add_baseline(work, "baseline_batch", [=](word* device) { return memcpy_batch(device, order); });
#endif
}

void add_seam(const block_work& work) {
  add_passes(work.name + "/seam", work.bytes(),
             [=] { return seam_block_passes(work, open_gpu()); });
}

void add_bulk(direction way, std::size_t block_bytes) {
  const block_work pageable = bulk_work(way, block_bytes, "pageable", pageable_store);
  add_packing(pageable);
  // The batch is far behind on pageable memory, and its passes are long, so one row shows it.
  if (way == direction::up && block_bytes == 2048) add_batch(pageable);
  add_seam(pageable);

  const block_work pinned = bulk_work(way, block_bytes, "pinned", pinned_store);
  add_baseline(pinned, "baseline_kernel",
               [=](word* device) { return copy_kernel(device, pinned.count); });
  add_batch(pinned);
  add_seam(pinned);
}

/// A pass is 500 moves of 16 blocks of 2 KiB. Each has arrived before the next one starts.
void add_few(direction way, const named_store& host) {
  constexpr std::size_t calls = 500;
  const std::string name = way == direction::up ? "few_blocks_up_" : "few_blocks_down_";
  const block_work work{name + host.name, way, host.store, 2048, 16 * calls, calls};
  add_baseline(work, "baseline_loop", memcpy_loop);
  add_seam(work);
}

/// The most bytes that the process has had resident since the last reset.
double peak_resident_bytes() {
  std::ifstream status{"/proc/self/status"};
  double kibibytes = 0;
  for (std::string field; status >> field;) {
    if (field == "VmHWM:" && status >> kibibytes) return kibibytes * 1024;
  }
  throw std::runtime_error{"/proc/self/status does not give the peak of resident memory"};
}

/// The host memory that a pass needs while it runs. An earlier pass sets up the staging memory,
/// which does not depend on the number of indices.
double peak_bytes_of(const passes& each) {
  double growth = 0;
  for (int pass = 0; pass < 2; ++pass) {
    each.prepare();
    malloc_trim(0);
    if (!(std::ofstream{"/proc/self/clear_refs"} << "5" << std::flush))
      throw std::runtime_error{"the peak of resident memory cannot be reset"};
    const double before = peak_resident_bytes();
    each.run();
    growth = peak_resident_bytes() - before;
    if (!each.correct()) throw std::runtime_error{"wrong result in an untimed pass"};
  }
  return growth;
}

/// Ten times the indices should take ten times the time and the memory, and no more.
void add_many(std::size_t count) {
  const block_work work{"indices_" + std::to_string(count), direction::up, pageable_store, 256,
                        count};
  add_packing(work);
  add_passes(work.name + "/seam", work.bytes(), [=] {
    passes each = seam_block_passes(work, open_gpu());
    each.note = [bytes = peak_bytes_of(each), count](benchmark::UserCounters& counters) {
      counters["peak_bytes_a_block"] = bytes / static_cast<double>(count);
    };
    return each;
  });
}

const rows added{[] {
  require_gpu();
  for (const direction way : {direction::up, direction::down}) {
    for (const std::size_t block_bytes : block_sizes) add_bulk(way, block_bytes);
    for (const named_store& host : both_stores) add_few(way, host);
  }
  add_many(131'072);
  add_many(1'310'720);
}};

}  // namespace blocks
