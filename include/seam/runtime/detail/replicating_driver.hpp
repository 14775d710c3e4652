#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <stdexcept>
#include <utility>

#include <seam/memory/driver.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/runtime/detail/registrations.hpp>
#include <seam/runtime/detail/replica.hpp>
#include <seam/runtime/stream_driver.hpp>
#include <seam/runtime/stream_options.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// Device memory with a copy on the host, which the guards keep in step range by range. A
/// container's copy is permanent, and a buffer's is a staging buffer that lasts for one map. A
/// derived driver may allocate aliased memory instead, for which the guards only wait.
template <stream_api Api>
class replicating_driver : public stream_driver<Api> {
 public:
  using memory = replica<Api>;
  using typename stream_driver<Api>::fence;
  static constexpr bool splittable = true;
  static constexpr bool drains = true;

  using stream_driver<Api>::stream_driver;

  [[nodiscard]] memory allocate(const allocation_request& request) {
    return with_device_copy(host_part(request), request);
  }

  [[nodiscard]] memory adopt(const allocation_request& request, void* existing) {
    memory made = adopted_part(request, existing);
    if (request.home == side::device) return made;
    return with_device_copy(std::move(made), request);
  }

  /// The last unmap may still be in flight.
  void deallocate(memory& freed) noexcept {
    if (freed.host == nullptr) insist_on([&] { this->drain(this->private_queue()); });
    freed = {};
  }

  [[nodiscard]] std::byte* device(const memory& of) const noexcept { return of.device; }

  [[nodiscard]] stream_copy_end<Api> copy_end(const memory& of) noexcept {
    const copy_end_kind on_host = of.pinned ? copy_end_kind::pinned : copy_end_kind::alias;
    return {this, of.device, of.aliased() ? on_host : copy_end_kind::device};
  }

  std::byte* to_host(memory& of, const handover& change) {
    const bool idle = change.wait != queue_wait::required;
    const bool fetches = change.contents && !of.aliased();
    if (!idle && !fetches) this->finish();
    const std::byte* const source = of.device + change.offset;
    if (of.host == nullptr) {
      return stage_map(of, change, [&](std::byte* buffer) {
        this->copy_and_wait(buffer, source, change.bytes, idle);
      });
    }
    if (fetches) this->download({of.host + change.offset, change.bytes}, source, idle);
    return of.host + change.offset;
  }

  void to_device(memory& of, const handover& change) {
    std::byte* const target = of.device + change.offset;
    if (of.host == nullptr) {
      if (!change.contents) return this->staging_buffers().put(change.host);
      return this->staging_buffers().put(change.host, write_back(target, change), true);
    }
    if (!change.contents || of.aliased()) return;
    if (!of.pinned && (change.bytes >= this->options().pin_from || of.shared)) {
      return this->upload(target, {change.host, change.bytes}, true);
    }
    // No wait: the host may not write the range until the loan has ended, and that waits.
    this->enqueue_copy(target, change.host, change.bytes);
  }

  /// A staging buffer holds no other allocation's data if its last use was an `overwrite` map of
  /// this allocation.
  [[nodiscard]] bool shows_own_bytes(memory& of, const handover& change, std::uint64_t owner) {
    if (of.host != nullptr) return of.aliased();
    return this->staging_buffers().reserve_for(owner, {change.host, change.bytes});
  }

  bool write(memory& to, std::size_t offset, std::span<const std::byte> from, bool idle) {
    if (to.aliased()) {
      copy_on_host(to.host + offset, from.data(), from.size(), idle);
    } else {
      this->upload(to.device + offset, from, idle);
    }
    return true;
  }

  void read(memory& from, std::size_t offset, std::span<std::byte> into, bool idle) {
    if (from.aliased()) return copy_on_host(into.data(), from.host + offset, into.size(), idle);
    this->download_or_bounce(into, from.device + offset, idle);
  }

  void copy(memory& to, std::size_t to_offset, memory& from, std::size_t from_offset,
            std::size_t bytes) {
    this->enqueue_copy(to.device + to_offset, from.device + from_offset, bytes);
  }

  void fill(memory& to, std::size_t offset, std::size_t bytes, std::span<const std::byte> pattern) {
    this->enqueue_fill(to.device + offset, bytes, pattern);
  }

 protected:
  /// The host's side of a new allocation, which is nothing for a buffer.
  [[nodiscard]] memory host_part(const allocation_request& request) const {
    memory made;
    made.alignment = request.alignment;
    if (request.home == side::device) return made;
    if (request.bytes < this->options().pin_from) {
      made.add_pageable_storage(request.bytes, request.alignment);
    } else {
      const auto inside = this->enter();
      made.add_pinned_storage(this->place(), request);
    }
    return made;
  }

  /// Wraps the user's memory as the host's or the device's side of an allocation, after checking
  /// with the runtime that it really lies on that side.
  [[nodiscard]] memory adopted_part(const allocation_request& request, void* existing) const {
    const auto inside = this->enter();
    memory_kind kind = Api::kind_of(existing, request.bytes);
    std::shared_ptr<void> registration;
    if (kind == memory_kind::pinned) {
      registration = share_registration(existing);
      kind = Api::kind_of(existing, request.bytes);  // Another thread may just have unpinned it.
    }
    if (kind == (request.home == side::host ? memory_kind::device : memory_kind::pageable)) {
      throw std::invalid_argument{
          "this memory is on the other side; seam::buffer::wrap takes the device's memory, and "
          "seam::shared_array the host's"};
    }
    const auto* const last = static_cast<std::byte*>(existing) + request.bytes - 1;
    if (request.home == side::device &&
        (kind == memory_kind::mixed || Api::kind_of(last, 1) != kind)) {
      throw std::invalid_argument{
          "buffer::wrap was given " + std::to_string(request.bytes) +
          " bytes, which run past the end of their allocation; check the count"};
    }
    memory made;
    made.alignment = request.alignment;
    (request.home == side::host ? made.host : made.device) = static_cast<std::byte*>(existing);
    made.pinned = request.home == side::host && kind == memory_kind::pinned;
    made.shared = true;
    made.registration = std::move(registration);
    return made;
  }

  /// A staging buffer for a map, which `fetch` fills if the contents are wanted.
  template <class Fetch>
  std::byte* stage_map(const memory& of, const handover& change, Fetch fetch) {
    std::byte* const buffer =
        this->staging_buffers().take_for_map(change.bytes, of.device + change.offset, of.alignment);
    try {
      if (change.contents) fetch(buffer);
    } catch (...) {
      this->staging_buffers().put(buffer);
      throw;
    }
    return buffer;
  }

 private:
  memory with_device_copy(memory made, const allocation_request& request) const {
    const auto inside = this->enter();
    made.add_device_storage(this->place(), request);
    return made;
  }

  void copy_on_host(std::byte* to, const std::byte* from, std::size_t bytes, bool idle) const {
    if (!idle) this->finish();
    std::memmove(to, from, bytes);
  }

  /// On the private stream, so that the next map, which goes there too, needs no other wait.
  fence write_back(std::byte* target, const handover& change) {
    const auto inside = this->enter();
    Api::copy(target, change.host, change.bytes, this->private_queue());
    try {
      fence sent = this->record_on(this->private_queue());
      if (change.aside || this->is_capturing(this->queue())) {
        sent.wait();
      } else {
        this->join(sent.event());
      }
      return sent;
    } catch (...) {
      // The copy is queued, and nothing else would wait for it.
      insist_on([&] { this->drain(this->private_queue()); });
      throw;
    }
  }
};

}  // namespace seam::detail
