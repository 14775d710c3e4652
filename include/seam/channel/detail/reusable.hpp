#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <mutex>
#include <string>
#include <type_traits>
#include <utility>

#include <seam/channel/detail/release_hold.hpp>
#include <seam/memory/error.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/platform/process_wide.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// An allocation whose free waits for the device. While there is a `release_hold`, it is not freed
/// but put on a shelf, from which later requests with an equal `Key` are served.
///
/// A `Memory` is a movable owner that frees at once. The next user gets it with no wait, so all
/// work on it must be over before this is destroyed.
template <class Memory, class Key>
class reusable {
 public:
  reusable() = default;

  /// At least `bytes`, from the shelf or else from `allocate(bytes)`.
  /// @throws out_of_memory, and whatever else `allocate` throws.
  template <class Allocate>
  reusable(const Key& key, std::size_t bytes, Allocate allocate) : key_{key} {
    // If a small request took a large block, the next large request would need a new one.
    const std::size_t size = take_spare(bytes, twice(bytes));
    if (bytes_ != 0) return;
    try {
      try {
        memory_ = allocate(size);
        bytes_ = size;
      } catch (const out_of_memory&) {
        take_spare(bytes, max_bytes);
        if (bytes_ != 0) return;
        if (size == bytes) throw;
        memory_ = allocate(bytes);
        bytes_ = bytes;
      }
    } catch (const out_of_memory& failure) {
      if (!has_held_releases()) throw;
      throw out_of_memory{
          std::string{failure.what()} +
          ". Memory that was freed beside a channel's kernel is held until the last channel is "
          "destroyed, and none of it fits; allocate before device_end(), or from a seam::pool"};
    }
  }

  reusable(reusable&& other) noexcept { swap(other); }

  reusable& operator=(reusable other) noexcept {
    swap(other);
    return *this;
  }

  ~reusable() {
    if (bytes_ == 0) return;
    unless_held([this] { memory_ = Memory{}; }, [this](held_releases& all) { shelve(all); });
  }

  [[nodiscard]] const Memory& get() const noexcept { return memory_; }

 private:
  // hipcc 5.2 crashes unless it meets this pair's assignment before it meets the map's nodes.
  static_assert(!std::is_copy_assignable_v<std::pair<const std::size_t, Memory>>);

  struct shelf : held_shelf {
    Key key;
    std::multimap<std::size_t, Memory> spares{};  // By size.
  };

  static std::size_t twice(std::size_t bytes) noexcept {
    return bytes > max_bytes / 2 ? bytes : 2 * bytes;
  }

  void swap(reusable& other) noexcept {
    std::swap(kind_, other.kind_);
    std::swap(key_, other.key_);
    std::swap(bytes_, other.bytes_);
    std::swap(memory_, other.memory_);
  }

  [[nodiscard]] shelf* find_shelf(const held_releases& locked) const noexcept {
    for (held_release* each = locked.shelves; each != nullptr; each = each->next) {
      if (static_cast<held_shelf*>(each)->kind != kind_) continue;
      if (auto* const found = static_cast<shelf*>(each); found->key == key_) return found;
    }
    return nullptr;
  }

  /// Takes the smallest spare of `least` to `most` bytes. If there is none, it returns the size to
  /// allocate. That doubles as a vector's does, so that growing requests leave few blocks behind.
  std::size_t take_spare(std::size_t least, std::size_t most) noexcept {
    held_releases& all = process_wide<held_releases>();
    const std::lock_guard lock{all.mutex};
    shelf* const own = find_shelf(all);
    if (own == nullptr) return least;
    const auto next = own->spares.lower_bound(least);
    if (next == own->spares.end() || next->first > most) {
      return next == own->spares.begin() ? least : std::max(least, twice(std::prev(next)->first));
    }
    bytes_ = next->first;
    memory_ = std::move(next->second);
    own->spares.erase(next);
    return bytes_;
  }

  shelf& find_or_add_shelf(held_releases& locked) const {
    if (shelf* const found = find_shelf(locked)) return *found;
    const auto free_all = [](held_release* held) noexcept {
      release_or_hold([held] { delete static_cast<shelf*>(held); });
    };
    auto* const made = new shelf{{{free_all, locked.shelves}, kind_}, key_};
    locked.shelves = made;
    return *made;
  }

  /// Without the memory to note it, the allocation is never freed.
  void shelve(held_releases& locked) noexcept {
    const auto put = [&] { find_or_add_shelf(locked).spares.emplace(bytes_, std::move(memory_)); };
    if (failure_of(put)) *make_permanent<Memory>() = std::move(memory_);
  }

  // Its address stands for this type. Shared libraries may each have their own, so an allocation
  // remembers the one of the library that made it, and goes back to that library's shelf.
  static inline char kind = 0;

  const void* kind_ = &kind;
  Key key_{};
  std::size_t bytes_ = 0;  // 0 if it owns nothing.
  Memory memory_{};
};

}  // namespace seam::detail
