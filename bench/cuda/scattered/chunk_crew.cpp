#include "cuda/scattered/chunk_crew.hpp"

#include <atomic>
#include <span>

#include "support/cores.hpp"

namespace seam::bench {

chunk_crew::chunk_crew(tuning style)
    : depth_{style == tuning::plain ? 3U : 2U},
      slots_(allowed_cores() * depth_),
      crew_{allowed_cores()} {}

void chunk_crew::run(std::size_t chunks, const step& start, const step& finish) {
  const auto drain = [&](slot& oldest) {
    if (!oldest.chunk) return;
    check(cudaStreamSynchronize(oldest.stream.get()));
    if (finish) finish(oldest, *oldest.chunk);
    oldest.chunk.reset();
  };
  std::atomic<std::size_t> unclaimed{0};
  crew_.run([&](std::size_t member) {
    const std::span own = std::span{slots_}.subspan(member * depth_, depth_);
    std::size_t turn = 0;
    for (;; ++turn) {
      slot& next = own[turn % depth_];
      drain(next);
      const std::size_t chunk = unclaimed++;
      if (chunk >= chunks) break;
      start(next, chunk);
      next.chunk = chunk;
    }
    for (std::size_t later = 1; later < depth_; ++later) drain(own[(turn + later) % depth_]);
  });
}

}  // namespace seam::bench
