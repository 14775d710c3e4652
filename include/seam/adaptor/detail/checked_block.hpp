#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <list>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <seam/adaptor/detail/host_shadow.hpp>

namespace seam::detail {

/// Stands between the user and the upstream's host addresses of one block, whatever the policy.
/// Its `to_host` and `to_device` are a driver's, with the upstream's own as their last argument.
/// That is called with no lock held, since it may wait for the device.
template <class Lazy>
class checked_block {
 public:
  /// `alignment` is that of the block's start.
  /// @throws out_of_memory, std::bad_alloc
  checked_block(const void* owner, const allocation_request& request, std::size_t alignment,
                address_translator<Lazy>& pointers)
      : watch_{owner, request, alignment}, alignment_{alignment} {
    if (request.home == side::host) shadow_.emplace(watch_, pointers);
  }

  [[nodiscard]] const allocation_request& request() const noexcept { return watch_->block; }

  /// `on_device` is the block's address for kernels, or null.
  template <class Upstream>
  std::byte* to_host(const handover& change, const std::byte* on_device, Upstream&& upstream) {
    if (!shadow_) return open_map(change, upstream);
    if (change.cause == handover_cause::lifetime) {
      std::byte* const address = upstream(change);
      shadow_->attach(address, address == on_device);
    } else {
      end_loan(change, upstream);
    }
    return shadow_->view().data() + change.offset;
  }

  template <class Upstream>
  void to_device(handover change, Upstream&& upstream) {
    if (!shadow_) return close_map(change, upstream);
    change.host = shadow_->upstream() + change.offset;
    if (change.cause == handover_cause::lifetime) {
      shadow_->detach();
      return upstream(change);
    }
    std::unique_lock lock{mutex_};
    shadow_->take(change);
    ++handovers_;
    lock.unlock();
    try {
      upstream(change);
    } catch (...) {
      lock.lock();
      shadow_->restore(change);
      device_known_ = false;
      throw;
    }
  }

  /// Notes the range and access that the user asked for. With `in_parts`, the driver hands over
  /// only whole allocations, so `to_device` will not show them.
  void lent(const handover& loan, bool in_parts) {
    const std::lock_guard lock{mutex_};
    watch_.edit([&](watch& watched) { watched.last = loan; });
    if (shadow_ && in_parts)
      note_part(loan.mode == access_mode::read_only ? read_ : written_, loan);
  }

  /// Ends the program if a kernel wrote just beside `loan`, a part of a container whose work is
  /// over. `read(offset, bytes)` fetches from the device.
  template <class Read>
  void check_margins(const handover& loan, Read&& read) {
    if (!shadow_ || loan.bytes == request().bytes) return;
    std::byte margin[256];
    const std::size_t end = loan.offset + loan.bytes;
    const std::size_t before = std::min(loan.offset, sizeof margin);
    const std::size_t after = std::min(request().bytes - end, sizeof margin);
    for (const auto& [at, bytes] :
         {std::pair{loan.offset - before, before}, std::pair{end, after}}) {
      if (bytes == 0) continue;
      const std::size_t handovers = handovers_;
      read(at, std::span{margin, bytes});
      const std::lock_guard lock{mutex_};
      // Another thread's loan that began or ended meanwhile explains any change.
      if (device_known_ && handovers == handovers_)
        shadow_->check_unlent(at, {margin, bytes}, loan);
    }
  }

  [[nodiscard]] bool translated() const noexcept { return shadow_ && shadow_->translated(); }

  /// An element was destroyed. That is a bug if it is lent, unless the block is freed next.
  void destroyed(std::size_t byte) noexcept {
    const std::lock_guard lock{mutex_};
    if (!dropped_ && covering(watch_->loans, byte) != nullptr) dropped_ = byte;
  }

  /// The block was freed, and only its loans keep it.
  void orphaned() noexcept {
    const std::lock_guard lock{mutex_};
    if (!shadow_) return;
    watch_.edit([](watch& watched) { watched.freed = true; });
    watch_->pages.forbid(0, request().bytes);
  }

  /// The device is lost. A container is the host's again, with what it held when it was lent.
  void write_off_loans() noexcept {
    const std::lock_guard lock{mutex_};
    while (shadow_ && !watch_->loans.empty()) shadow_->restore(handover{watch_->loans.back()});
    read_.clear();
    written_.clear();
    device_known_ = false;
  }

  /// Ends the program, because the device wrote this far past the end.
  [[noreturn]] void overrun(std::size_t distance) const noexcept {
    abort_with(
        watch_->describe(bugs::kernel_out_of_bounds, request().bytes + distance, watch_->last));
  }

  void retired() noexcept {
    watch_.edit([](watch& watched) { watched.accounted_for = true; });
  }

  void leaked() const noexcept { report(watch_->describe(bugs::leak)); }

 private:
  /// One map. Each has addresses of its own, so that an old pointer never comes back to life.
  struct guarded_map : watch_handle<Lazy> {
    using watch_handle<Lazy>::watch_handle;
    std::byte* upstream = nullptr;
  };

  template <class Upstream>
  std::byte* open_map(const handover& change, Upstream& upstream) {
    std::list<guarded_map> opened;
    guarded_map& map = opened.emplace_back(watch_->owner, request(),
                                           alignment_within(alignment_ | change.offset), change);
    const auto bytes = map->pages.bytes();
    map.upstream = upstream(change);
    if (change.contents) {
      std::memcpy(bytes.data(), map.upstream, bytes.size());
    } else {
      std::memset(bytes.data(), static_cast<int>(poison), bytes.size());
    }
    if (change.mode == access_mode::read_only) map->pages.freeze();
    const std::lock_guard lock{mutex_};
    maps_.splice(maps_.end(), opened);
    return bytes.data();
  }

  template <class Upstream>
  void close_map(handover change, Upstream& upstream) {
    std::unique_lock lock{mutex_};
    auto map = maps_.begin();
    while ((*map)->pages.bytes().data() != change.host) ++map;
    lock.unlock();
    map->check_bounds();
    if (change.contents) std::memcpy(map->upstream, change.host, change.bytes);
    change.host = map->upstream;
    upstream(change);
    lock.lock();
    maps_.erase(map);
  }

  template <class Upstream>
  void end_loan(handover change, Upstream& upstream) {
    change.contents = true;  // After a read too, to see that it was one.
    upstream(change);
    const std::lock_guard lock{mutex_};
    ++handovers_;
    if (dropped_ && !watch_->freed && (change.whole || contains(change, *dropped_))) {
      abort_with(watch_->describe(bugs::shrunk_while_lent, *dropped_, watch_->last));
    }
    if (change.mode == access_mode::read_only) {
      shadow_->check_unchanged(change.offset, change.bytes, [&](std::size_t) { return &change; });
    } else {
      if (!read_.empty() || !written_.empty()) check_parts(change);
      shadow_->fetch(change);
    }
    shadow_->restore(change);
  }

  /// Joins ranges that overlap, so that lending the same part again and again adds nothing.
  static void note_part(std::vector<handover>& parts, handover loan) {
    parts.reserve(parts.size() + 1);
    std::erase_if(parts, [&](const handover& other) {
      if (!contains(other, loan.offset) && !contains(loan, other.offset)) return false;
      const std::size_t end = std::max(loan.offset + loan.bytes, other.offset + other.bytes);
      loan.offset = std::min(loan.offset, other.offset);
      loan.bytes = end - loan.offset;
      return true;
    });
    insert_in_order(parts, loan);
  }

  void check_parts(const handover& whole) noexcept {
    for_each_gap(whole, written_, [&](std::size_t at, std::size_t bytes) {
      shadow_->check_unchanged(at, bytes, [&](std::size_t byte) { return covering(read_, byte); });
    });
    read_.clear();
    written_.clear();
  }

  std::mutex mutex_;
  watch_handle<Lazy> watch_;
  std::size_t alignment_;
  std::optional<host_shadow<Lazy>> shadow_;  // Of a container.
  std::list<guarded_map> maps_;              // Of a buffer.
  std::optional<std::size_t> dropped_;       // A byte of an element that was destroyed while lent.
  std::atomic<std::size_t> handovers_{0};
  bool device_known_ = true;  // False once a failure has left the device's bytes in doubt.
  // Where a container changes sides only whole: the parts that were lent since it did.
  std::vector<handover> read_;
  std::vector<handover> written_;
};

}  // namespace seam::detail
