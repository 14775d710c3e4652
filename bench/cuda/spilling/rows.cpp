// 8 GiB in buffers of 1 to 256 MiB under `spilling`, with room for all of them or for some. Every
// kernel compares every word that it is given.
#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include <fcntl.h>

#include <seam/cuda.hpp>

#include "cuda/files/scratch_file.hpp"
#include "cuda/spilling/by_hand.hpp"
#include "support/loan_cost.hpp"
#include "support/model.hpp"
#include "support/rows.hpp"

namespace seam::bench::spills {

using spilling_model = model<spilling<cuda_device>, model_kernels>;

cuda_device gpu() { return cuda_device::on_device(0); }
spilling<cuda_device> room_for_all() { return spilling{gpu()}; }
spilling<cuda_device> room_for_half() { return spilling{gpu(), {.budget = model_bytes / 2}}; }

template <backend B>
passes by_seam(const B& memory, action what) {
  return settled_passes(std::make_shared<model<B, model_kernels>>(memory, model_kernels{}), what);
}

passes streamed(const std::vector<model_part>& parts, std::size_t lanes, action what) {
  return passes_over(std::make_shared<streamed_by_hand>(parts, lanes), what);
}

passes double_buffered() { return streamed(mixed_parts(), 2, action::read); }

/// The file has just been written, so it is in the page cache.
passes backed_by_file() {
  const auto saved = std::make_shared<scratch_file>();
  const pinned_model& host = pinned_model::shared();
  descriptor{saved->path(), O_WRONLY | O_CREAT}.write(0, host.words);
  const file_array<const word> file{saved->path()};
  const auto data =
      std::make_shared<spilling_model>(room_for_half(), model_kernels{}, file, host.addend);
  passes each = settled_passes(data, action::read);
  each.correct = [saved, data, right = each.correct] {
    return right() && data->memory.stats().host_bytes == 0;
  };
  return each;
}

constexpr std::size_t zipf_parts = 256;

/// The parts that one pass after another reads: the nth most popular has the weight 1/n. Every
/// such object gives the same sequence.
class zipf_trace {
 public:
  zipf_trace() {
    std::vector<double> weights;
    for (std::size_t n = 1; n <= zipf_parts; ++n) weights.push_back(1 / static_cast<double>(n));
    std::ranges::shuffle(weights, random_);
    choose_ = {weights.begin(), weights.end()};
  }

  void advance() {
    std::ranges::generate(indices, [this] { return choose_(random_); });
  }

  std::vector<std::size_t> indices = std::vector<std::size_t>(8 * zipf_parts);

 private:
  std::mt19937 random_;
  std::discrete_distribution<std::size_t> choose_;
};

passes zipf_by_hand() {
  const auto trace = std::make_shared<zipf_trace>();
  const auto cache = std::make_shared<least_recently_used>(zipf_parts);
  return {.prepare = [=] { trace->advance(); },
          .run = [=] { cache->read(trace->indices); },
          .correct = [=] { return cache->kernels.all_right(); },
          .note = [=](auto& counters) { counters["in_MiB"] = mebibytes(cache->bytes_in); }};
}

passes zipf_by_seam() {
  const auto trace = std::make_shared<zipf_trace>();
  const auto data =
      std::make_shared<spilling_model>(room_for_half(), model_kernels{}, equal_parts(zipf_parts));
  data->memory.evict_all();  // So it starts as the baseline does: empty, with all on the host.
  const auto run = [=] {
    for (const std::size_t index : trace->indices) data->visit(index, action::read);
    data->memory.finish();
  };
  return noting_traffic(data->memory, {.prepare = [=] { trace->advance(); },
                                       .run = run,
                                       .correct = [=] { return data->kernels.all_right(); }});
}

/// Everything changes before `out_and_back`, so all of it must move both ways.
template <class Model>
passes round_trips(const std::shared_ptr<Model>& data, const std::function<void()>& out_and_back) {
  return {.prepare = [=] { data->pass(action::raise); },
          .run = out_and_back,
          .correct = [=] { return data->pass(action::read), data->kernels.all_right(); }};
}

passes evicted_by_hand(bool frees) {
  const auto data = std::make_shared<resident_by_hand>();
  return round_trips(data, [=] { data->out_and_back(frees); });
}

passes evicted_by_seam() {
  const auto data = std::make_shared<spilling_model>(room_for_all(), model_kernels{});
  const auto out_and_back = [=] {
    data->memory.evict_all();
    for (const auto& each : data->buffers) lend(each, read_only).give_back();
    data->memory.finish();
  };
  return noting_traffic(data->memory, round_trips(data, out_and_back));
}

void add(const std::string& name, const std::function<passes()>& open) {
  add_passes(name, 0, open);
}

const rows added{[] {
  static_cast<void>(gpu());  // Without one it throws, which leaves the rows out.
  add("spill_nothing/baseline_pool",
      [] { return by_seam(pool<cuda_device>{gpu()}, action::read); });
  add("spill_nothing/seam", [] { return by_seam(room_for_all(), action::read); });
  add("million_loans/baseline_pool", [] { return cyclic_loans(pool<cuda_device>{gpu()}, 1000); });
  add("million_loans/seam", [] { return cyclic_loans(room_for_all(), 1000); });

  add("spill_light/baseline_double_buffered", double_buffered);
  add("spill_light/seam", [] { return by_seam(room_for_half(), action::read); });
  for (const std::size_t gibibytes : {1U, 2U, 6U}) {
    add("spill_light/seam_" + std::to_string(gibibytes) + "GiB",
        [=] { return by_seam(spilling{gpu(), {.budget = gibibytes << 30U}}, action::read); });
  }

  add("spill_heavy/baseline_resident",
      [] { return passes_over(std::make_shared<resident_by_hand>(), action::read_slowly); });
  add("spill_heavy/seam", [] { return by_seam(room_for_half(), action::read_slowly); });

  // Equal pieces keep both directions busier than whole buffers do, where a kernel can take pieces.
  add("spill_writes/baseline_whole", [] { return streamed(mixed_parts(), 4, action::raise); });
  add("spill_writes/baseline_pieces", [] { return streamed(equal_parts(512), 4, action::raise); });
  add("spill_writes/seam", [] { return by_seam(room_for_half(), action::raise); });

  add("spill_zipf/baseline_lru", zipf_by_hand);
  add("spill_zipf/seam", zipf_by_seam);

  add("spill_evict_all/baseline_copies", [] { return evicted_by_hand(false); });
  add("spill_evict_all/copies_and_frees", [] { return evicted_by_hand(true); });
  add("spill_evict_all/seam", evicted_by_seam);

  // These come last, because the system may go on writing the file to its disk for a while.
  add("spill_file/baseline_double_buffered", double_buffered);
  add("spill_file/seam", backed_by_file);
}};

}  // namespace seam::bench::spills
