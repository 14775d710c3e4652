#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <seam/adaptor/detail/checked_block.hpp>
#include <seam/adaptor/forwarding_driver.hpp>

namespace seam::detail {

template <backend B>
struct checked_memory {
  typename driver_of<B>::memory upstream;
  // Null for the user's own array, which cannot be moved.
  std::unique_ptr<checked_block<void>> block{};
  bool padded = false;  // Whether canaries follow it in the device's memory.

  static auto& of(checked_memory& memory) noexcept { return memory.upstream; }
  static std::size_t offset(const checked_memory& /*memory*/) noexcept { return 0; }
};

/// The device works on the upstream's memory as it would without the adaptor, and so do copies and
/// engines. Only the host's addresses are replaced.
template <backend B>
class checked_driver : public forwarding_driver<B, checked_memory<B>, checked_memory<B>> {
  using base = forwarding_driver<B, checked_memory<B>, checked_memory<B>>;
  using traits = driver_traits<driver_of<B>>;
  using watches = watch_list<void>;

 public:
  using typename base::memory;

  static constexpr bool indivisible = true;
  static constexpr bool poisons = true;
  // The canaries are read at the free, which must therefore follow the work.
  static constexpr release_rule release =
      traits::release == release_rule::immediate ? release_rule::wait : traits::release;

  explicit checked_driver(const B& adapted) : base{adapted} {
    static_cast<void>(watches::instance());
    static_cast<void>(&report_leaks_at_exit);
  }

  [[nodiscard]] backend_info describe() const { return this->describe_as("checked"); }

  [[nodiscard]] memory allocate(const allocation_request& request) {
    allocation_request longer = request;
    if (may_pad()) longer.bytes += sizeof(padding);
    return watch_over({this->next().allocate(longer), {}, may_pad()}, request);
  }

  [[nodiscard]] memory adopt(const allocation_request& request, void* existing)
    requires adopting_backend<B>
  {
    memory made{this->next().adopt(request, existing)};
    if (request.home == side::host) return made;
    return watch_over(std::move(made), request);
  }

  void deallocate(memory& freed) noexcept {
    if (freed.padded && !padding_travels(freed)) fetch_and_check_padding(freed);
    freed.block.reset();
    this->next().deallocate(freed.upstream);
  }

  std::byte* to_host(memory& of, const handover& change) {
    const auto upstream = [&](const handover& passed) {
      std::byte* const address = base::to_host(of, widened(of, passed));
      if (base::splittable && of.padded && is_loan(of, passed) && !passed.whole) {
        of.block->check_margins(passed, [&](std::size_t at, std::span<std::byte> into) {
          base::read(of, at, into, true);
        });
      }
      if (padding_travels(of)) {
        const std::span tail{address + passed.bytes, sizeof(padding)};
        if (passed.cause == handover_cause::lifetime) set_canaries(tail);
        check_padding(of, tail);
      }
      return address;
    };
    if (!of.block) return upstream(change);
    std::byte* const address = of.block->to_host(change, device_address(of), upstream);
    if (is_loan(of, change)) --loans_;
    return address;
  }

  void to_device(memory& of, const handover& change) {
    const auto upstream = [&](const handover& passed) { base::to_device(of, widened(of, passed)); };
    of.block ? of.block->to_device(change, upstream) : upstream(change);
    if (is_loan(of, change)) ++loans_;
  }

  void lent(memory& of, const handover& change) {
    base::lent(of, change);
    if (of.block) of.block->lent(change, !base::splittable);
    if constexpr (traits::fills) {
      if (change.mode != access_mode::overwrite) return;
      base::fill(of, change.offset, change.bytes, {&poison, 1});
      base::order();
    }
  }

  [[nodiscard]] bool translates(memory& of) const noexcept {
    return of.block && of.block->translated();
  }

  [[nodiscard]] bool has_loans() const noexcept { return loans_ != 0; }

  static void notify(memory& of, block_event what, std::size_t offset) noexcept {
    if (!of.block) return;
    switch (what) {
      case block_event::orphaned:
        return of.block->orphaned();
      case block_event::retired:
        return of.block->retired();
      case block_event::written_off:
        return of.block->write_off_loans();
      case block_event::element_destroyed:
        return of.block->destroyed(offset);
    }
  }

  void leaked(memory& left) const noexcept {
    if (left.block) left.block->leaked();
  }

  void refused_free(const void* pointer) const {
    report(watches::instance().explain_free(this, pointer));
  }

 private:
  using padding = std::array<std::byte, 256>;

  // Finds the blocks whose policy never ended. Static objects of other libraries may be destroyed
  // after this runs, but a handler that is registered only now comes after them all.
  [[gnu::destructor, gnu::used]] static void report_leaks_at_exit() noexcept {
    if (watches::used_here) run_last_at_exit([](void*) { watches::instance().report_leaks(); });
  }

  static bool is_loan(const memory& of, const handover& change) noexcept {
    return of.block && of.block->request().home == side::host &&
           change.cause == handover_cause::guard;
  }

  [[nodiscard]] bool may_pad() const noexcept {
    if constexpr (requires { this->root().allows_padding(); }) {
      return this->root().allows_padding();
    } else {
      return true;
    }
  }

  const std::byte* device_address([[maybe_unused]] memory& of) const noexcept {
    if constexpr (traits::pointers) {
      return this->device(of);
    } else {
      return nullptr;
    }
  }

  // A policy may promise more alignment than the request names, so the host's copy is aligned as
  // well as the device's address is.
  std::size_t alignment_of(memory& of, const allocation_request& request) const noexcept {
    if (!traits::pointers) return request.alignment;
    return std::max(alignment_within(address_of(device_address(of)) | huge_page_bytes),
                    request.alignment);
  }

  memory watch_over(memory made, const allocation_request& request) {
    if constexpr (traits::moves_memory) {
      if (auto* const moving = base::movable(made)) moving->find_stale_addresses();
    }
    try {
      made.block = std::make_unique<checked_block<void>>(this, request, alignment_of(made, request),
                                                         pointers_);
      if (!made.padded || padding_travels(made)) return made;
      // A container's block is filled with canaries too, which show a kernel's write beside a
      // partial loan.
      const std::size_t first = request.home == side::host ? 0 : request.bytes;
      const std::vector<std::byte> canaries(request.bytes + sizeof(padding) - first, canary);
      if (!base::write(made, first, canaries, true)) base::finish();
    } catch (...) {
      this->next().deallocate(made.upstream);
      throw;
    }
    return made;
  }

  // A container that changes sides only whole takes its padding along. All other padding stays
  // with the device.
  static bool padding_travels(const memory& of) noexcept {
    return !base::splittable && of.padded && of.block->request().home == side::host;
  }

  static handover widened(const memory& of, handover change) noexcept {
    if (padding_travels(of)) change.bytes += sizeof(padding);
    return change;
  }

  static void check_padding(const memory& of, std::span<const std::byte> found) noexcept {
    if (const std::byte* const stray = first_other_than(canary, found)) {
      of.block->overrun(static_cast<std::size_t>(stray - found.data()));
    }
  }

  void fetch_and_check_padding(memory& of) const noexcept {
    padding found;
    try {
      base::read(of, of.block->request().bytes, found, true);
    } catch (...) {
      // The device is lost or has shut down. That is no finding, and no data depends on it.
      return;
    }
    check_padding(of, found);
  }

  address_translator<void> pointers_;
  std::atomic<std::size_t> loans_{0};  // Of containers.
};

}  // namespace seam::detail
