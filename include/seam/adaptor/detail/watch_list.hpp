#pragma once

#include <atomic>
#include <cstddef>
#include <initializer_list>
#include <list>
#include <mutex>
#include <thread>

#include <seam/adaptor/detail/watch.hpp>
#include <seam/memory/detail/spin_lock.hpp>
#include <seam/memory/error.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/platform/fault_handler.hpp>
#include <seam/platform/modules.hpp>
#include <seam/platform/process_wide.hpp>

namespace seam::detail {

/// Gives the error handler a finding that need not end the program.
inline void report(const report_text& finding) noexcept {
  report_failure_of([&] { throw coherence_error{finding.c_str()}; });
}

/// Every watch in the process, since a fault says nothing of policies. An ended one stays for a
/// while, so that its addresses are not used again and a late access still has its report.
///
/// A watch in the list changes only under the list's lock, which spins because the signal handler
/// takes it too.
///
/// `Lazy` is always `void`. It makes a template of this class and of those that use it, so that a
/// file which never names `checked` does not pay for compiling them.
template <class Lazy>
class watch_list : public spin_lock {
 public:
  static constexpr const char* name = "checked blocks";

  /// Whether this module has added a watch, and so will never be unloaded.
  [[gnu::visibility("hidden")]] static inline std::atomic<bool> used_here{false};
  using entry = std::list<watch>::iterator;

  /// Never destroyed: static containers and faults may come after any destructor.
  static watch_list& instance() noexcept { return process_wide<watch_list>(); }

  static void expect_faults() noexcept { fault_handler<inspect>::arm(); }

  /// Moves the single watch in `made` into the list, so that nothing is allocated under the lock.
  entry add(std::list<watch>& made) noexcept {
    // This shared library must stay loaded: the signal handler, the report at exit and the names of
    // source files all lie in it.
    if (!used_here.exchange(true)) keep_loaded(&used_here);
    expect_faults();
    const std::lock_guard held{*this};
    if (used_in_.inherited()) used_in_ = {};
    live_.splice(live_.begin(), made);
    return live_.begin();
  }

  void end(entry watched) noexcept {
    std::list<watch> forgotten;  // Unmapped once the lock is released.
    const std::lock_guard held{*this};
    if (watched->pages.length() == 0) return forgotten.splice(forgotten.end(), live_, watched);
    watched->ended = true;
    watched->loans = decltype(watched->loans){};
    watched->pages.retire();
    ended_length_ += watched->pages.length();
    ended_.splice(ended_.end(), live_, watched);
    while (ended_.size() > max_ended || (ended_length_ > max_ended_length && ended_.size() > 1)) {
      ended_length_ -= ended_.front().pages.length();
      forgotten.splice(forgotten.end(), ended_, ended_.begin());
    }
  }

  /// The report of a free that the driver `owner` has refused.
  [[nodiscard]] report_text explain_free(const void* owner, const void* pointer) noexcept {
    const std::lock_guard held{*this};
    const watch* const found = find(pointer);
    if (found == nullptr) {
      return report_text{} << "checked: " << bugs::foreign_free.what << "\n  "
                           << bugs::foreign_free.advice;
    }
    if (found->owner != owner || found->is_map) return found->describe(bugs::foreign_free);
    return found->describe(pointer == found->pages.bytes().data() ? bugs::double_free
                                                                  : bugs::interior_free);
  }

  /// Reports the blocks that are still there, each only once however often this is called.
  void report_leaks() noexcept {
    if (used_in_.inherited()) return;
    std::list<report_text> leaks;
    report_failure_of([&] {
      const std::lock_guard held{*this};
      for (watch& left : live_) {
        if (left.is_map || left.accounted_for || left.made_in.inherited()) continue;
        leaks.push_front(left.describe(bugs::leak));
        left.accounted_for = true;
      }
    });
    for (const report_text& leak : leaks) report(leak);
  }

 private:
  static constexpr std::size_t max_ended = 4096;
  static constexpr std::size_t max_ended_length = max_bytes >> (sizeof(void*) == 8 ? 27U : 3U);

  [[nodiscard]] const watch* find(const void* address) const noexcept {
    for (const std::list<watch>* const list : {&live_, &ended_}) {
      for (const watch& each : *list) {
        if (each.pages.covers(address)) return &each;
      }
    }
    return nullptr;
  }

  // The wait is bounded, because this thread may hold the lock: a stack overflows anywhere.
  static void inspect(const void* address) noexcept {
    watch_list& list = instance();
    for (int tries = 1 << 22; !list.try_lock();) {
      if (--tries == 0) return;
      std::this_thread::yield();
    }
    if (const watch* const found = list.find(address)) {
      const report_text finding = found->explain(address);
      list.unlock();
      abort_with(finding);
    }
    list.unlock();
  }

  std::list<watch> live_;
  std::list<watch> ended_;  // Oldest first.
  std::size_t ended_length_ = 0;
  process_stamp used_in_;
};

}  // namespace seam::detail
