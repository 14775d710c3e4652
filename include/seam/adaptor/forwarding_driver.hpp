#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include <seam/memory/basic_policy.hpp>
#include <seam/memory/buffer.hpp>
#include <seam/memory/driver_traits.hpp>

namespace seam {

namespace detail {

/// The default `Locate` of `forwarding_driver`: the adaptor's memory is the upstream's own.
struct same_memory {
  /// The upstream's memory.
  static auto& of(auto& memory) noexcept { return memory; }
  /// Where the adaptor's starts in it.
  static std::size_t offset(auto& /*memory*/) noexcept { return 0; }
};

}  // namespace detail

/// The base of an adaptor's driver: it passes every operation on to the upstream policy's driver.
/// An adaptor hides the members that it changes, and reaches the upstream's through `next()`.
///
/// An adaptor with a `Memory` of its own also defines `allocate` and `deallocate`. Then
/// `Locate::of(memory)` gives the upstream's memory behind it, and `Locate::offset(memory)` the
/// place in that where the adaptor's starts. Only pointer drivers can have a place other than 0.
///
/// The engines of the upstream serve the adaptor too. They, and copies between policies, use the
/// upstream's memory without calling `write`, `read` or `copy`. To watch a policy, define the hooks
/// `lent`, `engine_copies` and `notify`, and call the base's from each.
template <backend B, class Memory = typename B::driver_type::memory,
          class Locate = detail::same_memory>
class forwarding_driver {
  /// @cond INTERNAL
 protected:
  using upstream_driver = detail::driver_of<B>;
  using traits = driver_traits<upstream_driver>;

 public:
  using memory = Memory;
  using fence = typename upstream_driver::fence;

  static constexpr bool splittable = upstream_driver::splittable;
  static constexpr bool synchronous = traits::synchronous;
  static constexpr bool drains = traits::drains;
  static constexpr bool maps_directly = traits::maps_directly;
  static constexpr bool indivisible = traits::indivisible;
  static constexpr bool poisons = traits::poisons;
  static constexpr release_rule release = traits::release;

  /// @endcond

  /// Adapts a policy.
  explicit forwarding_driver(const B& adapted) noexcept : upstream_{adapted} {}

  /// The policy that it adapts.
  [[nodiscard]] const B& upstream() const noexcept { return upstream_; }

  /// A buffer of a policy, with the size and the alignment of `request`. It is for an adaptor that
  /// works on the upstream's memory through guards and copies.
  /// @throws out_of_memory, error
  [[nodiscard]] static buffer<std::byte, B> buffer_for(allocation_request request, const B& from) {
    request.home = side::device;
    return detail::internals::make<buffer<std::byte, B>>(detail::block_handle<B>{from, request});
  }

  /// The driver's memory behind such a buffer, for `Locate::of`. Use it only under a loan.
  [[nodiscard]] static auto& memory_of(buffer<std::byte, B>& bytes) noexcept {
    return detail::internals::of(bytes).target->memory;
  }

  /// @cond INTERNAL
  [[nodiscard]] memory allocate(const allocation_request& request) const
    requires std::same_as<Locate, detail::same_memory>
  {
    return next().allocate(request);
  }

  [[nodiscard]] memory adopt(const allocation_request& request, void* existing) const
    requires(std::same_as<Locate, detail::same_memory> && traits::adopts)
  {
    return next().adopt(request, existing);
  }

  void deallocate(memory& freed) const noexcept
    requires std::same_as<Locate, detail::same_memory>
  {
    next().deallocate(freed);
  }

  [[nodiscard]] backend_info describe() const { return upstream_.info(); }
  [[nodiscard]] auto& root() const noexcept { return detail::root_driver(upstream_); }
  [[nodiscard]] decltype(auto) queue() const { return next().queue(); }

  decltype(auto) device(memory& of) const noexcept {
    if constexpr (traits::pointers) {
      return next().device(Locate::of(of)) + Locate::offset(of);
    } else {
      return next().device(Locate::of(of));
    }
  }

  void admit(memory& of, side holder, access_mode mode) const {
    traits::admit(next(), Locate::of(of), holder, mode);
  }

  void check_queue() const { traits::check_queue(next()); }
  [[nodiscard]] bool capturing() const { return traits::capturing(next()); }

  [[nodiscard]] bool translates(memory& of) const noexcept {
    return traits::translates(next(), Locate::of(of));
  }

  void notify(memory& of, block_event what, std::size_t offset) const noexcept {
    traits::notify(next(), Locate::of(of), what, Locate::offset(of) + offset);
  }

  [[nodiscard]] bool has_loans() const noexcept
    requires traits::watches_elements
  {
    return next().has_loans();
  }

  [[nodiscard]] bool settled(memory& of) const { return traits::settled(next(), Locate::of(of)); }

  std::byte* to_host(memory& of, handover change) const {
    change.offset += Locate::offset(of);
    return next().to_host(Locate::of(of), change);
  }

  void to_device(memory& of, handover change) const {
    change.offset += Locate::offset(of);
    next().to_device(Locate::of(of), change);
  }

  [[nodiscard]] bool shows_own_bytes(memory& of, handover change, std::uint64_t owner) const {
    change.offset += Locate::offset(of);
    return traits::shows_own_bytes(next(), Locate::of(of), change, owner);
  }

  void lent(memory& of, handover change) const {
    change.offset += Locate::offset(of);
    traits::lent(next(), Locate::of(of), change);
  }

  void engine_copies(memory& of, side to, std::size_t bytes) const noexcept {
    traits::engine_copies(next(), Locate::of(of), to, bytes);
  }

  bool write(memory& to, std::size_t offset, std::span<const std::byte> from, bool idle) const {
    return traits::write(next(), Locate::of(to), Locate::offset(to) + offset, from, idle);
  }

  void read(memory& from, std::size_t offset, std::span<std::byte> into, bool idle) const {
    next().read(Locate::of(from), Locate::offset(from) + offset, into, idle);
  }

  void copy(memory& to, std::size_t to_offset, memory& from, std::size_t from_offset,
            std::size_t bytes) const
    requires traits::copies
  {
    next().copy(Locate::of(to), Locate::offset(to) + to_offset, Locate::of(from),
                Locate::offset(from) + from_offset, bytes);
  }

  [[nodiscard]] auto copy_end(memory& of) const noexcept
    requires traits::copies_boxes
  {
    auto end = next().copy_end(Locate::of(of));
    end.offset += Locate::offset(of);
    return end;
  }

  void fill(memory& to, std::size_t offset, std::size_t bytes,
            std::span<const std::byte> pattern) const
    requires traits::fills
  {
    next().fill(Locate::of(to), Locate::offset(to) + offset, bytes, pattern);
  }

  [[nodiscard]] fence record() const { return next().record(); }
  [[nodiscard]] bool reached(const fence& mark) const { return next().reached(mark); }
  void wait(const fence& mark) const { next().wait(mark); }
  void finish() const { traits::finish(next()); }
  void order() const { traits::order(next()); }

  template <class Queue>
    requires requires(upstream_driver& d, const Queue& other) { d.fork(other); }
  void fork(const Queue& other) const {
    next().fork(other);
  }

  template <class Work>
    requires requires(upstream_driver& d, const Work& work) { d.join(work); }
  void join(const Work& work) const {
    next().join(work);
  }

  [[nodiscard]] auto* movable(memory& of) const noexcept
    requires traits::moves_memory
  {
    return next().movable(Locate::of(of));
  }

  void leaked(memory& left) const noexcept
    requires requires(upstream_driver& d, typename upstream_driver::memory& m) { d.leaked(m); }
  {
    next().leaked(Locate::of(left));
  }

  void refused_free(const void* pointer) const
    requires requires(upstream_driver& d) { d.refused_free(pointer); }
  {
    next().refused_free(pointer);
  }

  /// @endcond

 protected:
  /// The upstream's driver.
  [[nodiscard]] upstream_driver& next() const noexcept { return upstream_.driver(); }

  /// The upstream's description, under the name `adaptor<upstream>`.
  [[nodiscard]] backend_info describe_as(const char* adaptor) const {
    backend_info info = upstream_.info();
    info.name = adaptor + ('<' + info.name + '>');
    return info;
  }

 private:
  B upstream_;
};

}  // namespace seam
