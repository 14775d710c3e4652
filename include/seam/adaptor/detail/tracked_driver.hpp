#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <seam/adaptor/detail/usage_ledger.hpp>
#include <seam/adaptor/forwarding_driver.hpp>

namespace seam::detail {

template <backend B>
struct tracked_memory {
  typename driver_of<B>::memory upstream;
  allocation_request request;
  bool adopted = false;

  static auto& of(tracked_memory& memory) noexcept { return memory.upstream; }
  static std::size_t offset(const tracked_memory& /*memory*/) noexcept { return 0; }
};

/// Passes every operation on, and notes those that succeed.
template <backend B>
class tracked_driver : public forwarding_driver<B, tracked_memory<B>, tracked_memory<B>> {
  using base = forwarding_driver<B, tracked_memory<B>, tracked_memory<B>>;
  using stopwatch = usage_ledger::stopwatch;

 public:
  using typename base::fence;
  using typename base::memory;

  template <class... Hook>
  explicit tracked_driver(const B& adapted, Hook... hook)
      : base{adapted}, shared_{std::make_shared<usage_ledger>(std::move(hook)...)} {}

  tracked_driver(const tracked_driver& other, const B& adapted) noexcept
      : base{adapted}, shared_{other.shared_} {}

  [[nodiscard]] backend_info describe() const { return this->describe_as("tracked"); }
  [[nodiscard]] usage_stats totals() const noexcept { return ledger_.totals(); }

  [[nodiscard]] memory allocate(const allocation_request& request) {
    memory made{this->next().allocate(request), request};
    ledger_.note(usage_event{usage_kind::allocate, request.bytes, request.where});
    return made;
  }

  [[nodiscard]] memory allocate_in_order(const allocation_request& request, bool& busy)
    requires base::traits::orders_memory
  {
    memory made{this->next().allocate_in_order(request, busy), request};
    ledger_.note(usage_event{usage_kind::allocate, request.bytes, request.where});
    return made;
  }

  void deallocate_in_order(memory& freed) noexcept
    requires base::traits::orders_memory
  {
    this->next().deallocate_in_order(freed.upstream);
    ledger_.note(usage_event{usage_kind::deallocate, freed.request.bytes, freed.request.where});
  }

  [[nodiscard]] memory adopt(const allocation_request& request, void* existing)
    requires adopting_backend<B>
  {
    return {this->next().adopt(request, existing), request, true};
  }

  void deallocate(memory& freed) noexcept {
    this->next().deallocate(freed.upstream);
    if (freed.adopted) return;
    ledger_.note(usage_event{usage_kind::deallocate, freed.request.bytes, freed.request.where});
  }

  std::byte* to_host(memory& of, const handover& change) {
    if (change.cause == handover_cause::lifetime) return base::to_host(of, change);
    const stopwatch waiting{ledger_, change.where};
    std::byte* const address = base::to_host(of, change);
    if (of.request.home == side::device)
      ledger_.note(usage_event{usage_kind::map, change.bytes, change.where});
    if (change.contents) ledger_.note(usage_event{usage_kind::to_host, change.bytes, change.where});
    return address;
  }

  void to_device(memory& of, const handover& change) {
    base::to_device(of, change);
    if (change.contents)
      ledger_.note(usage_event{usage_kind::to_device, change.bytes, change.where});
  }

  void lent(memory& of, const handover& change) {
    base::lent(of, change);
    ledger_.note(usage_event{usage_kind::lend, change.bytes, change.where});
  }

  void engine_copies(memory& of, side to, std::size_t bytes) noexcept {
    base::engine_copies(of, to, bytes);
    ledger_.note(
        usage_event{to == side::host ? usage_kind::to_host : usage_kind::to_device, bytes});
  }

  bool write(memory& to, std::size_t offset, std::span<const std::byte> from, bool idle) {
    const stopwatch waiting{ledger_};
    const bool arrived = base::write(to, offset, from, idle);
    ledger_.note(usage_event{usage_kind::to_device, from.size()});
    return arrived;
  }

  void read(memory& from, std::size_t offset, std::span<std::byte> into, bool idle) {
    const stopwatch waiting{ledger_};
    base::read(from, offset, into, idle);
    ledger_.note(usage_event{usage_kind::to_host, into.size()});
  }

  void wait(const fence& mark) {
    const stopwatch waiting{ledger_};
    base::wait(mark);
  }

  void finish() {
    const stopwatch waiting{ledger_};
    base::finish();
  }

 private:
  std::shared_ptr<usage_ledger> shared_;
  usage_ledger& ledger_ = *shared_;
};

}  // namespace seam::detail
