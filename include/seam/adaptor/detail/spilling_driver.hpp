#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include <seam/adaptor/detail/spilled_maps.hpp>
#include <seam/adaptor/forwarding_driver.hpp>
#include <seam/platform/pages.hpp>

namespace seam::detail {

/// A buffer, which can spill; or else a container or adopted memory, which is the upstream's own.
template <backend B>
struct spilling_memory {
  using upstream_memory = typename driver_of<B>::memory;

  std::shared_ptr<spillable<B>> spills{};
  std::unique_ptr<spilled_maps<B>> maps{};
  std::optional<upstream_memory> fixed{};
  std::size_t counted_bytes = 0;  // Of fixed memory.

  /// Null for a buffer that is not lent.
  [[nodiscard]] upstream_memory* on_device() noexcept {
    return spills ? spills->lent_memory() : &*fixed;
  }

  static upstream_memory& of(spilling_memory& memory) noexcept { return *memory.on_device(); }
  static std::size_t offset(const spilling_memory& /*memory*/) noexcept { return 0; }
};

/// Passes on to the upstream's driver whatever is done to fixed memory, or under a loan. Everything
/// else is done to a `spillable`, through the upstream's guards and copies.
template <backend B>
class spilling_driver : public forwarding_driver<B, spilling_memory<B>, spilling_memory<B>> {
  using base = forwarding_driver<B, spilling_memory<B>, spilling_memory<B>>;

 public:
  using typename base::memory;

  static constexpr bool indivisible = true;
  static constexpr bool drains = false;
  static constexpr bool maps_directly = false;
  // The upstream knows of all the work on a frame, and frees that by its own rule.
  static constexpr release_rule release = release_rule::immediate;

  spilling_driver(const B& adapted, const spilling_options& options)
      : base{adapted},
        store_{std::make_shared<spill_store<B>>(
            adapted, budget_from(options), options.pinned_limit.value_or(usable_memory() / 4))} {}

  [[nodiscard]] spill_store<B>& store() const noexcept { return *store_; }

  [[nodiscard]] backend_info describe() const {
    backend_info info = this->describe_as("spilling");
    const std::size_t budget = store_->totals.budget;
    info.mode += budget != max_bytes ? "; spills beyond " + std::to_string(budget) + " bytes"
                                     : "; spills when the upstream refuses memory";
    if (info.max_allocation == 0 || budget < info.max_allocation) info.max_allocation = budget;
    return info;
  }

  [[nodiscard]] memory allocate(const allocation_request& request) {
    memory made;
    if (request.home == side::host) {
      store_->add_fixed(request.bytes, [&] { made.fixed.emplace(this->next().allocate(request)); });
      made.counted_bytes = request.bytes;
    } else {
      made.maps = std::make_unique<spilled_maps<B>>();
      made.spills = std::make_shared<spillable<B>>(store_, request);
    }
    return made;
  }

  [[nodiscard]] memory adopt(const allocation_request& request, void* existing)
    requires adopting_backend<B>
  {
    return {.fixed = this->next().adopt(request, existing)};
  }

  void deallocate(memory& freed) noexcept {
    freed.maps.reset();
    if (freed.spills) return std::exchange(freed.spills, nullptr)->release();
    this->next().deallocate(*freed.fixed);
    store_->remove_fixed(freed.counted_bytes);
  }

  [[nodiscard]] static spillable<B>* movable(memory& of) noexcept {
    return of.spills && !of.spills->stays_put() ? of.spills.get() : nullptr;
  }

  decltype(auto) device(memory& of) const noexcept {
    using native = decltype(base::device(of));
    static const std::remove_cvref_t<native> nowhere{};
    return of.on_device() != nullptr ? base::device(of) : static_cast<native>(nowhere);
  }

  std::byte* to_host(memory& of, const handover& change) const {
    return movable(of) != nullptr ? of.maps->open(*of.spills, change) : base::to_host(of, change);
  }

  void to_device(memory& of, const handover& change) const {
    movable(of) != nullptr ? of.maps->close(*of.spills, change) : base::to_device(of, change);
  }

  bool write(memory& to, std::size_t offset, std::span<const std::byte> from, bool idle) const {
    if (to.on_device() != nullptr) return base::write(to, offset, from, idle);
    to.spills->with_contents(
        {.offset = offset, .bytes = from.size(), .mode = access_mode::overwrite},
        [&]<class Bytes>(const Bytes& bytes) {
          if constexpr (!std::is_const_v<operand_element_t<Bytes>>) {
            seam::copy(from, bytes);
          }
        });
    return true;
  }

  void read(memory& from, std::size_t offset, std::span<std::byte> into, bool idle) const {
    if (from.on_device() != nullptr) return base::read(from, offset, into, idle);
    from.spills->with_contents(
        {.offset = offset, .bytes = into.size(), .mode = access_mode::read_only},
        [&](const auto& bytes) { seam::copy(bytes, into); });
  }

  // For a movable buffer, the guards of its frame tell the upstream of these, or see to them.

  void admit(memory& of, side holder, access_mode mode) const {
    if (movable(of) == nullptr) base::admit(of, holder, mode);
  }

  void lent(memory& of, const handover& change) const {
    if (movable(of) == nullptr) base::lent(of, change);
  }

  void engine_copies(memory& of, side to, std::size_t bytes) const noexcept {
    if (of.on_device() != nullptr) base::engine_copies(of, to, bytes);
  }

  [[nodiscard]] bool shows_own_bytes(memory& of, const handover& change,
                                     std::uint64_t owner) const {
    return movable(of) != nullptr || base::shows_own_bytes(of, change, owner);
  }

  [[nodiscard]] bool settled(memory& of) const {
    return movable(of) != nullptr ? of.spills->is_settled() : base::settled(of);
  }

  [[nodiscard]] bool translates(memory& of) const noexcept {
    return of.fixed && base::translates(of);
  }

  void notify(memory& of, block_event what, std::size_t offset) const noexcept {
    if (of.fixed) base::notify(of, what, offset);
  }

 private:
  [[nodiscard]] std::size_t budget_from(const spilling_options& options) const {
    if (options.budget)
      return checked_count("spilling's budget", std::min(*options.budget, max_bytes), 1, max_bytes);
    // The rest is for kernels, libraries and other programs.
    if constexpr (requires { this->root().free_memory(); })
      return this->root().free_memory() / 8 * 7;
    return max_bytes;
  }

  std::shared_ptr<spill_store<B>> store_;
};

}  // namespace seam::detail
