#pragma once

#include <atomic>
#include <cstdlib>
#include <forward_list>
#include <memory>
#include <mutex>
#include <utility>

#include <seam/platform/fork.hpp>
#include <seam/platform/process_wide.hpp>

namespace seam::detail {

/// Gives all who ask with an equal `Key` the same `T`, which ends with its last user.
///
/// A library with hidden symbols has objects of its own. That is on purpose: a `T` may run the code
/// of the library that made it, and that library may be unloaded while others go on.
template <class T, class Key>
class shared_by_key {
 public:
  /// Making a `T` from `args` must be cheap, because one is made even if it is not needed.
  template <class... Args>
  [[nodiscard]] static std::shared_ptr<T> get(const Key& key, Args&&... args) {
    shared_by_key& all = of_this_process();
    std::shared_ptr<T> fresh{new T(std::forward<Args>(args)...),
                             [&all](T* object) { all.destroy(object); }};
    const std::lock_guard lock{all.mutex_};
    for (const entry& each : all.entries_) {
      if (each.key != key) continue;
      if (std::shared_ptr<T> found = each.object.lock()) return found;
    }
    all.entries_.push_front({key, fresh});
    return fresh;
  }

 private:
  struct entry {
    Key key;
    std::weak_ptr<T> object;
  };

  /// A forked child starts afresh, because it has none of its parent's threads or devices.
  static shared_by_key& of_this_process() noexcept {
    static std::atomic<shared_by_key*> current{nullptr};
    shared_by_key* known = current;
    if (known != nullptr && !known->stamp_.inherited()) return *known;
    auto* const fresh = make_permanent<shared_by_key>();
    if (current.compare_exchange_strong(known, fresh)) return *fresh;
    std::destroy_at(fresh);
    std::free(fresh);
    return *known;
  }

  void destroy(T* object) noexcept {
    if (stamp_.inherited()) return;
    delete object;
    const std::lock_guard lock{mutex_};
    entries_.remove_if([](const entry& each) { return each.object.expired(); });
  }

  process_stamp stamp_;
  std::mutex mutex_;
  std::forward_list<entry> entries_;
};

}  // namespace seam::detail
