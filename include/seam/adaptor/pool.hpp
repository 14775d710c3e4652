#pragma once

#include <cstddef>
#include <new>
#include <utility>

#include <seam/adaptor/detail/pool_cache.hpp>
#include <seam/adaptor/detail/pool_driver.hpp>
#include <seam/adaptor/pool_options.hpp>
#include <seam/memory/basic_policy.hpp>

namespace seam {

/// A pool's memory at one moment.
struct pool_stats {
  std::size_t bytes_held = 0;            ///< From upstream.
  std::size_t bytes_in_use = 0;          ///< By live blocks.
  std::size_t upstream_allocations = 0;  ///< Since the pool was made.
};

/// Keeps freed memory for the next allocation: in slabs that it splits and coalesces where `B`
/// allows that, and otherwise as whole allocations by size class. Any thread may use it.
///
/// Freeing never waits for the device. A buffer's memory is handed out again at once, in the order
/// of the queue: the next owner's loans follow the earlier work, and its maps wait for it. Before
/// it throws `out_of_memory`, the pool waits for that work and gives back all it can.
template <backend B>
class pool : public basic_policy<detail::pool_driver<B>> {
 public:
  /// An empty pool over `from`.
  /// @throws std::bad_alloc; std::invalid_argument if `SEAM_POOL_EXACT` is neither 0 nor 1.
  explicit pool(const B& from, const pool_options& options = {})
      : pool::basic_policy{std::in_place, from, options} {
    join_family();
  }

  /// The same pool for another queue of its device: the two share their memory, limit and
  /// statistics. It is a policy of its own, which is slow to make, so keep it.
  /// @throws what `upstream().on(queue)` throws.
  [[nodiscard]] pool on(const queue_of<B>& queue) const
    requires multi_queue_backend<B>
  {
    return pool{*this, upstream().on(queue), std::in_place};
  }

  /// The policy that it allocates from.
  [[nodiscard]] const B& upstream() const noexcept { return this->driver().upstream(); }

  /// Buys now the memory for `count` more allocations of `bytes` each: `side::host` for containers,
  /// `side::device` for buffers. Where `B` can be split, it serves any mix of smaller sizes too,
  /// and the other side once there is no other room.
  /// @throws std::bad_array_new_length, out_of_memory, error
  void reserve(size_arg bytes, side home, size_arg count = 1,
               source_site where = source_site::here()) const {
    if (bytes == 0U || count == 0U) return;
    const std::size_t each = this->driver().rounded(detail::bytes_of<std::byte>(bytes));
    if (count > detail::max_bytes / each) throw detail::too_many_bytes{count, each};
    auto& store = this->driver().store;
    try {
      store.reserve({each, 1, home, where}, count);
    } catch (const out_of_memory&) {
      this->driver().relieve(true);
      store.reserve({each, 1, home, where}, count);
    }
  }

  /// Gives upstream all the memory that no block and no pending work needs. Returns its size. It
  /// does not reach the blocks that an adaptor over the pool has set aside.
  /// @throws error if the driver cannot say which work is over.
  std::size_t trim() const {
    this->driver().relieve(false);
    return this->driver().store.trim();
  }

  /// What the pool holds now.
  [[nodiscard]] pool_stats stats() const noexcept {
    const std::size_t unused = this->driver().unused_bytes();
    const auto totals = this->driver().store.count();
    return {totals.held, totals.handed_out > unused ? totals.handed_out - unused : 0,
            totals.purchases};
  }

 private:
  pool(const pool& other, const B& from, std::in_place_t tag)
      : pool::basic_policy{tag, other.driver(), from} {
    join_family();
  }

  void join_family() { this->driver().family->add(detail::internals::of(*this).weak_from_this()); }
};

}  // namespace seam
