#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>

#include <seam/memory/detail/background_work.hpp>
#include <seam/memory/detail/map_claim.hpp>
#include <seam/memory/detail/other_data.hpp>
#include <seam/memory/device_slice.hpp>
#include <seam/memory/mapped_span.hpp>
#include <seam/platform/fork.hpp>

namespace seam {

namespace detail {

/// The state of one `map_async`.
struct map_in_flight {
  ~map_in_flight() {
    if (!work) return;
    if (const std::exception_ptr failure = work->wait()) report(failure);
  }

  std::optional<mapping> result;
  std::unique_ptr<background_work> work;
};

template <driver D>
std::shared_ptr<map_in_flight> start_map(block<D>& target, const handover& change) {
  using traits = driver_traits<D>;
  D& device = target.owner.driver;
  traits::admit(device, target.memory, side::host, change.mode);
  traits::check_queue(device);
  auto state = make_shared_in_process<map_in_flight>();
  earlier_copies earlier;
  claimed_map map = claim_map(target, change, false, claim_kind::map, &earlier);
  try {
    target.owner.line.mark(map.work);
    const bool here = traits::single_threaded(device) || (traits::transparent && earlier.empty());
    state->work = std::make_unique<thread_work>(
        [&target, &result = state->result, map, earlier = std::move(earlier)]() mutable {
          result = complete_map(target, map, [&] { return earlier.wait(), true; });
          hide_other_data(target, map.change, result->address);
        },
        here);
  } catch (...) {
    let_go(target, map.id, 0, block_lock{target.mutex});
    throw;
  }
  return state;
}

}  // namespace detail

/// A map that is on its way: see `buffer::map_async`. It may outlive the buffer.
template <class T>
class pending_map {
 public:
  /// Holds nothing.
  pending_map() = default;
  /// Takes over; `other` then holds nothing.
  pending_map(pending_map&& other) noexcept
      : state_{std::move(other.state_)}, size_{std::exchange(other.size_, std::nullopt)} {}

  /// Ends this map as the destructor does, and takes over the other.
  pending_map& operator=(pending_map&& other) noexcept {
    state_ = std::move(other.state_);
    size_ = std::exchange(other.size_, std::nullopt);
    return *this;
  }

  /// Waits for the map, and ends it. A failure goes to the error handler.
  ~pending_map() = default;

  /// Whether `get` may still be called.
  [[nodiscard]] bool valid() const noexcept { return size_.has_value(); }

  /// Whether `get` would return without waiting.
  [[nodiscard]] bool ready() const noexcept { return !state_ || state_->work->done(); }

  /// Waits for the map and returns it, once. If it throws, nothing is held.
  /// @throws std::invalid_argument unless `valid()`; error if the driver or earlier work failed.
  [[nodiscard]] mapped_span<T> get() {
    if (!valid())
      throw std::invalid_argument{"this pending_map is empty; get() gives its map once"};
    const std::size_t count = *std::exchange(size_, std::nullopt);
    const auto state = std::move(state_);
    if (!state) return {};
    const auto work = std::move(state->work);
    if (const std::exception_ptr failure = work->wait()) std::rethrow_exception(failure);
    return detail::internals::make<mapped_span<T>>(
        std::move(state->result->claim),
        std::span<T>{reinterpret_cast<T*>(state->result->address), count});
  }

 private:
  friend detail::internals;

  template <driver D>
  pending_map(const detail::region<D>& part, access_mode mode, source_site where)
      : size_{part.bytes / sizeof(T)} {
    if (part.target != nullptr) state_ = detail::start_map(*part.target, part.change(mode, where));
  }

  std::shared_ptr<detail::map_in_flight> state_;  // Null for no elements.
  std::optional<std::size_t> size_;
};

}  // namespace seam
