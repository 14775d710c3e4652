// Thousands of copies of 2 KiB of pageable memory into one buffer, all pending at once. Ten times
// as many should take ten times as long.
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cuda/streaming/methods.hpp"
#include "support/passes.hpp"
#include "support/rows.hpp"

namespace small_copies {

using namespace seam::bench;

constexpr std::size_t piece_words = 2048 / sizeof(word);

struct job {
  explicit job(std::size_t copies) : words{copies * piece_words} {}

  void prepare() {
    fill_on_device(seam::lend(buffer, seam::overwrite).data(), words, new_addend(), gpu.queue());
    gpu.finish();
  }

  bool correct() {
    return holds_on_device(seam::lend(buffer, seam::read_only).data(), words, 0, 0, gpu.queue());
  }

  std::size_t words;
  std::span<const word> host = pageable_data().in;
  seam::cuda_device gpu = open_gpu();
  seam::buffer<word, seam::cuda_device> buffer{words, gpu};
  word* device = seam::lend(buffer, seam::read_write).data();  ///< For the baseline.
};

void with_memcpy_async(job& all) {
  for (std::size_t at = 0; at < all.words; at += piece_words) {
    check(cudaMemcpyAsync(all.device + at, &all.host[at], piece_words * sizeof(word),
                          cudaMemcpyHostToDevice, all.gpu.queue()));
  }
  check(cudaStreamSynchronize(all.gpu.queue()));
}

void with_copy_async(job& all) {
  std::vector<seam::pending_copy> pending;
  pending.reserve(all.words / piece_words);
  for (std::size_t at = 0; at < all.words; at += piece_words) {
    pending.push_back(
        seam::copy_async(all.host.subspan(at, piece_words), all.buffer.slice(at, piece_words)));
  }
  for (seam::pending_copy& each : pending) each.wait();
  all.gpu.finish();
}

void add(std::size_t copies, const std::string& method, void (*run)(job&)) {
  const std::string name = "pending_copies_" + std::to_string(copies) + '/' + method;
  add_passes(name, copies * piece_words * sizeof(word), [=] {
    const auto all = std::make_shared<job>(copies);
    return passes{.prepare = [=] { all->prepare(); },
                  .run = [=] { run(*all); },
                  .correct = [=] { return all->correct(); }};
  });
}

const rows added{[] {
  require_gpu();
  for (const std::size_t copies : {1638U, 16384U}) {
    add(copies, "baseline_memcpy_async", with_memcpy_async);
    add(copies, "seam", with_copy_async);
  }
}};

}  // namespace small_copies
