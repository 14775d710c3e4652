#pragma once

#include <cstddef>
#include <list>
#include <mutex>

#include <seam/adaptor/detail/watch_list.hpp>

namespace seam::detail {

/// What `checked` hands out in place of contents that nobody may rely on: a NaN in every floating
/// point type, and -1 in the integers.
inline constexpr std::byte poison{0xFF};

/// Keeps a block, or one map of it, on the watch list.
template <class Lazy>
class watch_handle {
 public:
  /// With a host copy of the block if its home is the host, and otherwise of `map` if there is one.
  /// @throws out_of_memory, std::bad_alloc
  watch_handle(const void* owner, const allocation_request& block, std::size_t alignment,
               const handover& map = {}) {
    std::list<watch> made(1);
    watch& fresh = made.front();
    fresh.owner = owner;
    fresh.block = block;
    fresh.is_map = map.bytes != 0;
    fresh.last = map;
    if (fresh.is_map || block.home == side::host) {
      fresh.pages.open(fresh.is_map ? map.bytes : block.bytes, alignment);
    }
    entry_ = list_.add(made);
  }

  watch_handle(const watch_handle&) = delete;
  watch_handle& operator=(const watch_handle&) = delete;
  ~watch_handle() { list_.end(entry_); }

  const watch* operator->() const noexcept { return &*entry_; }

  /// Calls `change(watch)` where no fault can see it half done.
  template <class Change>
  void edit(Change&& change) {
    const std::lock_guard lock{list_};
    change(*entry_);
  }

  /// Ends the program if the host wrote just outside its copy.
  void check_bounds() const noexcept {
    if (const std::byte* const stray = entry_->pages.dead_canary()) {
      abort_with(entry_->explain(stray));
    }
  }

 private:
  watch_list<Lazy>& list_ = watch_list<Lazy>::instance();
  typename watch_list<Lazy>::entry entry_;
};

}  // namespace seam::detail
