// 2 GiB of pageable `double` become `float` on the GPU. Rates count the bytes of the source. This
// file is built with plain -O2, and the baselines' loop is in another.
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "cuda/scattered/chunk_crew.hpp"
#include "cuda/scattered/comparison.hpp"
#include "cuda/scattered/host_memory.hpp"
#include "support/rows.hpp"

namespace conversions {

using namespace seam::bench;

constexpr std::size_t bytes = store_words * sizeof(word);
constexpr std::size_t count = bytes / sizeof(double);

/// The noise, most of which a `float` can hold only rounded.
std::span<const double> doubles() {
  static const std::unique_ptr<double[]> values{new double[count]};
  [[maybe_unused]] static const bool filled =
      all_of_indices(count, [to = values.get()](std::size_t i) {
        to[i] = noise(i);
        return true;
      });
  return {values.get(), count};
}

struct job {
  void prepare() {
    seam::fill(floats, -1.0F);
    gpu.finish();
  }

  [[nodiscard]] bool correct() const {
    noise_comparison comparison{gpu};
    comparison.add(floats);
    return comparison.all_equal();
  }

  std::span<const double> source = doubles();
  seam::cuda_device gpu = open_gpu();
  seam::buffer<float, seam::cuda_device> floats{count, gpu};
  float* device = seam::lend(floats, seam::read_write).data();  ///< For the baseline.
};

using upload = std::function<void(job&)>;

upload by_hand(tuning style) {
  return [style, threads = std::make_shared<chunk_crew>(style)](job& all) {
    threads->run(count / chunk_words, [&](const chunk_crew::slot& in, std::size_t chunk) {
      const std::size_t at = chunk * chunk_words;
      auto* const narrowed = reinterpret_cast<float*>(in.pinned.get());
      stream_narrowed(&all.source[at], narrowed, chunk_words, style);
      check(cudaMemcpyAsync(all.device + at, narrowed, chunk_words * sizeof(float),
                            cudaMemcpyHostToDevice, in.stream.get()));
    });
  };
}

void with_converted(job& all) {
  seam::copy(seam::converted<float>(all.source), all.floats);
  all.gpu.finish();
}

void add(const std::string& method, const std::function<upload()>& open) {
  add_passes("double_to_float/" + method, bytes, [=] {
    const auto all = std::make_shared<job>();
    return passes{.prepare = [=] { all->prepare(); },
                  .run = [=, run = open()] { run(*all); },
                  .correct = [=] { return all->correct(); }};
  });
}

const rows added{[] {
  require_gpu();
  add_passes("double_to_float/baseline_link", bytes, pinned_memcpy_passes);
  for (const tuning style : {tuning::plain, tuning::tuned}) {
    add(method_name(style), [=] { return by_hand(style); });
  }
  add("seam", [] { return upload{with_converted}; });
}};

}  // namespace conversions
