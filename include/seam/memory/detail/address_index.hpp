#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>

#include <seam/shape/size.hpp>

namespace seam::detail {

/// Whether a range is expected to be looked up by its start, as the memory of a container is.
enum class found_by_start : bool { seldom, often };

/// Finds the `Value` behind an address. Any address is found in an ordered map, under a lock; the
/// first address of a range, which is what a free gives, nearly always in a table with no lock.
template <class Value>
class address_index {
 public:
  /// @throws std::invalid_argument if the range overlaps one in the index.
  void insert(const void* start, std::size_t bytes, Value* value,
              found_by_start use = found_by_start::often) {
    const std::uintptr_t key = address_of(start);
    const std::lock_guard lock{mutex_};
    const auto after = ranges_.lower_bound(key);
    if ((after != ranges_.end() && after->first - key < bytes) ||
        (after != ranges_.begin() && contains(*std::prev(after), key))) {
      throw std::invalid_argument{
          "this memory overlaps memory that the policy already shares; use it through its owner"};
    }
    const bool in_table = use == found_by_start::often || all_in_table_;
    if (in_table && (!newest_ || newest_->is_full())) grow();
    ranges_.emplace_hint(after, key, range{bytes, value});
    if (in_table) newest_->put(key, value);
  }

  /// Enters every later range in the table that needs no lock, whatever `insert` is told.
  void expect_any_start() noexcept {
    const std::lock_guard lock{mutex_};
    all_in_table_ = true;
  }

  /// Removes the range at `start` if it is `value`'s.
  void erase(const void* start, const Value* value) noexcept {
    const std::uintptr_t key = address_of(start);
    const std::lock_guard lock{mutex_};
    const auto found = ranges_.find(key);
    if (found == ranges_.end() || found->second.value != value) return;
    ranges_.erase(found);
    if (newest_) newest_->remove(key);
  }

  /// The value whose range starts at `start`, or null. The caller must own that range.
  [[nodiscard]] Value* find_start(const void* start) const noexcept {
    const std::uintptr_t key = address_of(start);
    if (const table* const current = current_.load(std::memory_order_acquire);
        current != nullptr && key != 0) {
      if (const cell* const entry = current->find(key)) {
        return entry->value.load(std::memory_order_relaxed);
      }
    }
    return find_start_slowly(key);
  }

  /// Calls `visit(value, offset)` under the lock, if a range holds `pointer`.
  template <class Visit>
  void visit_owner(const void* pointer, Visit&& visit) const {
    const std::uintptr_t key = address_of(pointer);
    const std::lock_guard lock{mutex_};
    const auto after = ranges_.upper_bound(key);
    if (after == ranges_.begin()) return;
    const auto& entry = *std::prev(after);
    if (contains(entry, key)) visit(*entry.second.value, key - entry.first);
  }

  /// Calls `visit(value, start)` under the lock, for every range.
  template <class Visit>
  void visit_all(Visit&& visit) const {
    const std::lock_guard lock{mutex_};
    for (const auto& [key, entry] : ranges_) visit(*entry.value, key);
  }

  /// Any one value, or null.
  [[nodiscard]] Value* any() const noexcept {
    const std::lock_guard lock{mutex_};
    return ranges_.empty() ? nullptr : ranges_.begin()->second.value;
  }

 private:
  struct range {
    std::size_t bytes;
    Value* value;
  };

  struct cell {
    std::atomic<std::uintptr_t> key{0};
    std::atomic<Value*> value{nullptr};
  };

  // Entries never move, so a reader cannot see half of one. A key that finds no free cell within
  // `max_probes` is left to the map.
  struct table {
    static constexpr std::size_t max_probes = 32;

    explicit table(int log2_size)
        : bits{log2_size},
          size{std::size_t{1} << log2_size},
          cells{std::make_unique<cell[]>(size + max_probes)} {}

    [[nodiscard]] cell* probe(std::uintptr_t key, std::uintptr_t wanted) const noexcept {
      std::uint64_t hash = key * 0x9e3779b97f4a7c15U;
      hash = (hash ^ (hash >> 32U)) * 0x9e3779b97f4a7c15U;
      cell* entry = &cells[hash >> (64 - bits)];
      for (const cell* const end = entry + max_probes; entry != end; ++entry) {
        if (entry->key.load(std::memory_order_acquire) == wanted) return entry;
      }
      return nullptr;
    }

    [[nodiscard]] cell* find(std::uintptr_t key) const noexcept { return probe(key, key); }

    /// A small table counts as full at a quarter, so that a free nearly always finds its block in
    /// the first probe. One that is too large for the processor's cache fills to a half, because
    /// there cache misses cost more than probes do.
    [[nodiscard]] bool is_full() const noexcept { return used >= size / (bits <= 15 ? 4 : 2); }

    void put(std::uintptr_t key, Value* value) noexcept {
      if (cell* const entry = probe(key, 0)) {
        entry->value.store(value, std::memory_order_relaxed);
        entry->key.store(key, std::memory_order_release);
        ++used;
      }
    }

    void remove(std::uintptr_t key) noexcept {
      if (cell* const entry = find(key)) {
        entry->key.store(0, std::memory_order_relaxed);
        --used;
      }
    }

    int bits;
    std::size_t size;
    std::unique_ptr<cell[]> cells;
    std::unique_ptr<table> outgrown;   // A reader may still be in it.
    alignas(64) std::size_t used = 0;  // It changes, so it has a cache line that no reader needs.
  };

  static bool contains(const std::pair<const std::uintptr_t, range>& entry,
                       std::uintptr_t key) noexcept {
    return key - entry.first < entry.second.bytes;
  }

  [[gnu::noinline]] Value* find_start_slowly(std::uintptr_t key) const noexcept {
    const std::lock_guard lock{mutex_};
    const auto found = ranges_.find(key);
    return found == ranges_.end() ? nullptr : found->second.value;
  }

  void grow() {
    auto larger = std::make_unique<table>(newest_ ? newest_->bits + 1 : 6);
    for (std::size_t i = 0; newest_ && i < newest_->size + table::max_probes; ++i) {
      const cell& old = newest_->cells[i];
      if (const std::uintptr_t key = old.key.load(std::memory_order_relaxed)) {
        larger->put(key, old.value.load(std::memory_order_relaxed));
      }
    }
    larger->outgrown = std::move(newest_);
    newest_ = std::move(larger);
    current_.store(newest_.get(), std::memory_order_release);
  }

  std::atomic<const table*> current_{nullptr};
  alignas(64) mutable std::mutex mutex_;
  std::map<std::uintptr_t, range> ranges_;
  std::unique_ptr<table> newest_;
  bool all_in_table_ = false;
};

}  // namespace seam::detail
