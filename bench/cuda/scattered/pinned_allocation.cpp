// Allocating 2 GiB of pinned memory. Freeing it is not timed.
#include <cstddef>
#include <memory>
#include <optional>

#include "cuda/streaming/methods.hpp"
#include "support/rows.hpp"

namespace pinned_allocation {

using namespace seam::bench;

constexpr std::size_t bytes = std::size_t{2} << 30U;
constexpr std::size_t words = bytes / sizeof(word);

bool holds(const word* host, word addend) {
  return all_of_indices(words, [=](std::size_t i) { return host[i] == noise(i) + addend; });
}

/// The check of both rows is that a kernel can write every word, and the host then sees it.
passes with_malloc_host() {
  const auto memory = std::make_shared<pinned_words>();
  return {.prepare = [=] { memory->reset(); },
          .run = [=] { memory->reset(raw_pinned<word>(words)); },
          .correct =
              [=] {
                const word addend = new_addend();
                fill_on_device(memory->get(), words, addend, nullptr);
                return holds(memory->get(), addend);
              }};
}

passes with_cuda_pinned() {
  struct job {
    seam::cuda_pinned gpu = seam::cuda_pinned::on_device(0);
    std::optional<seam::buffer<word, seam::cuda_pinned>> memory;
  };
  // Each pass has a new policy, which cannot have kept the memory of the last one.
  const auto current = std::make_shared<std::unique_ptr<job>>();
  return {.prepare = [=] { *current = std::make_unique<job>(); },
          .run = [=] { (*current)->memory.emplace(words, (*current)->gpu); },
          .correct =
              [=] {
                auto& [gpu, memory] = **current;
                const word addend = new_addend();
                fill_on_device(seam::lend(*memory, seam::overwrite).data(), words, addend,
                               gpu.queue());
                const auto mapped = memory->map(seam::read_only);
                return holds(mapped.data(), addend);
              }};
}

const rows added{[] {
  require_gpu();
  add_passes("allocate_pinned/baseline_malloc_host", bytes, with_malloc_host);
  add_passes("allocate_pinned/seam", bytes, with_cuda_pinned);
}};

}  // namespace pinned_allocation
