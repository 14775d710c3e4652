#pragma once

#include <seam/transfer/engine.hpp>

namespace seam {

/// Copies in the thread that asks, before `pull` or `push` returns.
struct inline_engine {
  /// Runs `job`. A failure surfaces at the request's wait.
  static void submit(transfer& job) noexcept { job.run_and_complete(); }
};

static_assert(engine<inline_engine>);

}  // namespace seam
