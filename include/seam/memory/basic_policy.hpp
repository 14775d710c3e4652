#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <stdexcept>
#include <utility>

#include <seam/memory/detail/domain.hpp>
#include <seam/memory/detail/internals.hpp>
#include <seam/memory/driver_traits.hpp>
#include <seam/shape/size.hpp>

namespace seam {

namespace detail {

template <driver D>
[[gnu::noinline]] std::invalid_argument refuse_free(D& device, const void* pointer) {
  if constexpr (requires { device.refused_free(pointer); }) device.refused_free(pointer);
  return std::invalid_argument{
      "this memory is already free, or this policy did not allocate it; free it once, through a "
      "copy of the policy that allocated it"};
}

}  // namespace detail

/// The allocation that an address lies in.
struct allocation_info {
  void* host = nullptr;      ///< Its start for the host; null for a buffer, which must be mapped.
  void* device = nullptr;    ///< Its start for kernels; null where they take handles.
  std::size_t bytes = 0;     ///< Its size.
  std::size_t offset = 0;    ///< The address's distance from the start.
  side home = side::device;  ///< Its owner at rest.
};

/// Makes a policy of a driver: a cheap handle to shared state, which lives as long as anything
/// allocated from it. Every member may be called from any thread.
template <driver D>
class basic_policy {
 public:
  using driver_type = D;  ///< The operations that are particular to the API.

  /// Constructs the driver from `args`, and throws what that throws.
  template <class... Args>
    requires std::constructible_from<D, Args...>
  explicit basic_policy(std::in_place_t /*tag*/, Args&&... args)
      : domain_{detail::domain<D>::create(std::forward<Args>(args)...)} {}

  /// Another handle to the same state. A move copies too, so that no policy is ever empty.
  basic_policy(const basic_policy&) noexcept = default;
  /// Becomes another handle to the same state.
  basic_policy& operator=(const basic_policy&) noexcept = default;
  /// Also frees what was released during a capture of its queue, if that capture is over.
  ~basic_policy() { domain_->resume_after_capture(); }

  /// The queue or stream whose work loans cover.
  [[nodiscard]] decltype(auto) queue() const { return domain_->driver.queue(); }

  /// The device, the mode in use, and why.
  [[nodiscard]] backend_info info() const { return driver_traits<D>::describe(domain_->driver); }

  /// Waits for all work on the queue. Unlike the API's own wait, it spares later maps a check.
  /// @throws error if the work failed.
  void finish() const {
    domain_->line.finish();
    domain_->collect(false);
  }

  /// Puts a fence behind the loans that have ended, so that no map of theirs waits for what is
  /// enqueued next. Needed only before long work that takes no loan.
  /// @throws error if the driver fails.
  void fence_loans() const { domain_->line.mark(domain_->line.now()); }

  /// Raw memory that belongs to the host until it is lent.
  /// @throws std::invalid_argument if `bytes` is 0 or `alignment` is not a power of two.
  /// @throws std::bad_array_new_length, out_of_memory, error
  [[nodiscard]] void* allocate(size_arg bytes, size_arg alignment = alignof(std::max_align_t),
                               source_site where = source_site::here()) const {
    if (bytes == 0U)
      throw std::invalid_argument{
          "allocate's bytes is 0; ask for 1 or more, or use seam::allocator, which takes 0"};
    detail::check_alignment(alignment);
    return domain_->acquire({detail::bytes_of<std::byte>(bytes), alignment, side::host, where})
        .host;
  }

  /// Frees what `allocate` returned.
  /// @throws std::invalid_argument for any other pointer, which the driver never sees.
  void deallocate(void* pointer) const {
    if (!domain_->release_at(pointer)) throw detail::refuse_free(domain_->driver, pointer);
  }

  /// The live allocation that a host or device address lies in, if any.
  [[nodiscard]] std::optional<allocation_info> find(const void* pointer) const {
    std::optional<allocation_info> result;
    domain_->index.visit_owner(pointer, [&](detail::block<D>& found, std::size_t offset) {
      if (!found.live || offset >= found.bytes) return;
      result = {found.host, nullptr, found.bytes, offset, found.home};
      if constexpr (driver_traits<D>::pointers) {
        result->device = domain_->driver.device(found.memory);
      }
    });
    return result;
  }

  /// The driver, for adaptors and engines.
  [[nodiscard]] D& driver() const noexcept { return domain_->driver; }

  /// Copies compare equal, and only they can free each other's memory.
  friend bool operator==(const basic_policy& a, const basic_policy& b) noexcept {
    return a.domain_ == b.domain_;
  }

 private:
  friend detail::internals;
  detail::domain<D>& internal() const noexcept { return *domain_; }

  std::shared_ptr<detail::domain<D>> domain_;
};

/// A policy: a `basic_policy`, or a class derived from one.
template <class B>
concept backend = driver<typename B::driver_type> &&
                  std::derived_from<B, basic_policy<typename B::driver_type>> && std::copyable<B>;

/// A policy whose kernels are given pointers.
template <class B>
concept pointer_backend = backend<B> && driver_traits<typename B::driver_type>::pointers;

/// A policy whose allocations can be shared out: host and device may hold different parts of one.
template <class B>
concept splittable_backend = backend<B> && B::driver_type::splittable;

/// The queue or stream of a policy.
template <backend B>
using queue_of = typename driver_traits<typename B::driver_type>::queue_type;

/// A policy that has `on(queue)`, which gives its like for another queue of the same device.
template <class B>
concept multi_queue_backend = backend<B> && requires(const B& policy, const queue_of<B>& queue) {
  { policy.on(queue) } -> std::same_as<B>;
};

/// A policy that can share memory which it did not allocate.
template <class B>
concept adopting_backend = backend<B> && driver_traits<typename B::driver_type>::adopts;

namespace detail {

template <backend B>
using driver_of = typename B::driver_type;
template <backend B>
using block_of = block<driver_of<B>>;

/// The innermost driver under any adaptors.
template <backend B>
auto& root_driver(const B& policy) noexcept {
  return driver_traits<driver_of<B>>::root(policy.driver());
}

template <backend B>
using root_driver_of = std::remove_reference_t<decltype(root_driver(std::declval<const B&>()))>;

}  // namespace detail
}  // namespace seam
