// The host writes 64 MiB through an `overwrite` map, against pinned memory and a copy. A map is
// cleared first if its staging buffer last served another buffer, as in the second row.
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cuda/async/batches.hpp"
#include "cuda/raw.hpp"
#include "cuda/streaming/methods.hpp"
#include "support/rows.hpp"

namespace overwrite_maps {

using namespace seam::bench;

constexpr std::size_t words = (std::size_t{64} << 20U) / sizeof(word);
constexpr std::size_t writes = 6;

struct job {
  explicit job(std::size_t buffers) {
    while (targets.size() < buffers) targets.emplace_back(words, gpu);
  }

  void write(std::span<word> into) const {
    for (std::size_t i = 0; i < words; ++i) into[i] = noise(static_cast<word>(i)) + addend;
  }

  void run(bool by_hand) {
    static word* const pinned = raw_pinned<word>(words);
    for (std::size_t i = 0; i < writes; ++i) {
      auto& target = targets[i % targets.size()];
      if (by_hand) {
        write({pinned, words});
        check(cudaMemcpyAsync(seam::lend(target, seam::overwrite).data(), pinned,
                              words * sizeof(word), cudaMemcpyDefault, gpu.queue()));
      } else {
        const auto mapped = target.map(seam::overwrite);
        write({mapped.data(), words});
      }
      gpu.finish();
    }
  }

  bool correct() {
    const auto loan = seam::lend(targets.back(), seam::read_only);
    return holds_on_device(loan.data(), words, addend, 0, gpu.queue());
  }

  seam::cuda_device gpu = open_gpu();
  std::vector<seam::buffer<word, seam::cuda_device>> targets;
  word addend = 0;
};

const rows added{[] {
  require_gpu();
  for (const std::size_t buffers : {1U, 2U}) {
    const std::string work = buffers == 1 ? "overwrite_one_buffer" : "overwrite_two_in_turn";
    for (const bool by_hand : {true, false}) {
      add_batches(work + (by_hand ? "/baseline" : "/seam"), writes, [=] {
        const auto maps = std::make_shared<job>(buffers);
        return passes{.prepare = [=] { maps->addend = new_addend(); },
                      .run = [=] { maps->run(by_hand); },
                      .correct = [=] { return maps->correct(); }};
      });
    }
  }
}};

}  // namespace overwrite_maps
