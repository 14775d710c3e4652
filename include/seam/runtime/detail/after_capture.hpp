#pragma once

#include <atomic>
#include <mutex>
#include <new>
#include <utility>

#include <seam/platform/fork.hpp>
#include <seam/platform/process_wide.hpp>

// Nothing can wait for a stream while it is being captured. An object that ends then, and whose end
// has to wait, leaves that step here. seam is not told when the user's own capture is over, nor
// when a stream is destroyed, so the step runs at the next use of a policy on the same stream.
namespace seam::detail {

struct step_after_capture {
  const void* queue = nullptr;
  void (*run)(step_after_capture*) noexcept = nullptr;  // It deletes the entry too.
  step_after_capture* next = nullptr;
  process_stamp made_in{};
};

struct steps_after_capture {
  static constexpr const char* name = "steps after capture";
  std::mutex mutex;
  std::atomic<bool> any{false};
  step_after_capture* first = nullptr;
};

/// Puts `step` off until the capture of `queue` is over. Without the memory to note it, it never
/// runs.
template <class Step>
void after_capture(const void* queue, Step step) noexcept {
  struct entry : step_after_capture {
    Step step;
  };
  const auto run = [](step_after_capture* due) noexcept {
    static_cast<entry*>(due)->step();
    delete static_cast<entry*>(due);
  };
  auto* const made = new (std::nothrow) entry{{queue, run}, std::move(step)};
  if (made == nullptr) return;
  auto& all = process_wide<steps_after_capture>();
  const std::lock_guard lock{all.mutex};
  made->next = std::exchange(all.first, made);
  all.any.store(true, std::memory_order_relaxed);
}

[[nodiscard]] inline bool any_step_after_capture() noexcept {
  return process_wide<steps_after_capture>().any.load(std::memory_order_relaxed);
}

/// Runs the steps of `queue`, unless `is_capturing()`, which is asked only if there are some.
template <class Check>
[[gnu::noinline]] void run_steps_after_capture(const void* queue, Check is_capturing) noexcept {
  auto& all = process_wide<steps_after_capture>();
  step_after_capture* due = nullptr;
  {
    const std::lock_guard lock{all.mutex};
    for (step_after_capture** link = &all.first; *link != nullptr;) {
      step_after_capture* const each = *link;
      if (each->queue != queue || each->made_in.inherited()) {
        link = &each->next;
        continue;
      }
      if (due == nullptr && is_capturing()) return;
      *link = std::exchange(each->next, due);
      due = each;
    }
    all.any.store(all.first != nullptr, std::memory_order_relaxed);
  }
  while (due != nullptr) {
    step_after_capture* const each = std::exchange(due, due->next);
    each->run(each);
  }
}

}  // namespace seam::detail
