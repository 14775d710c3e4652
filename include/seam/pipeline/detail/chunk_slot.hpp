#pragma once

#include <chrono>
#include <cstddef>
#include <span>
#include <utility>

#include <seam/memory/buffer.hpp>
#include <seam/transfer/copy_async.hpp>
#include <seam/transfer/detail/bounce_buffer.hpp>

namespace seam::detail {

/// A slot of a chunk pipeline, and the host memory in which the reader's or the writer's thread
/// finds its elements. That is the slot itself where the host can use it, and else a bounce buffer.
/// Only `on_host` and `await` are for those threads, because the rest uses the policy's queue.
template <class T, backend B>
class chunk_slot {
 public:
  chunk_slot(std::size_t size, const B& policy) : memory{size, policy}, host_{own_address()} {
    if (host_ != nullptr) return;
    constexpr std::size_t padding = alignof(T) > alignof(std::max_align_t) ? alignof(T) : 0;
    bounce_ = bounce_for(size * sizeof(T) + padding, end_of(memory));
    host_ = bounce_.get() + (alignof(T) - address_of(bounce_.get()) % alignof(T)) % alignof(T);
  }

  [[nodiscard]] std::span<T> on_host(std::size_t offset, std::size_t count) const noexcept {
    return {reinterpret_cast<T*>(host_) + offset, count};
  }

  [[nodiscard]] pending_copy upload(std::size_t offset, std::size_t count) {
    return bounce_ ? copy_async(on_host(offset, count), memory.slice(offset, count), {})
                   : pending_copy{};
  }

  [[nodiscard]] pending_copy download(std::size_t offset, std::size_t count) {
    return bounce_ ? copy_async(memory.slice(offset, count), on_host(offset, count), {})
                   : end_of_work(offset, count);
  }

  /// Call it after the slot's last step. Once the result and the uploads are over, the host may
  /// write again.
  [[nodiscard]] pending_copy vacate() {
    if (!bounce_) return end_of_work(0, memory.size());
    memory.policy().fence_loans();  // So the next upload does not wait for later steps too.
    return {};
  }

  /// Waits for a copy, and lets go of it.
  static void await(pending_copy& pending) {
    const pending_copy taken = std::move(pending);
    // Such a runtime refuses to block on a fence while a step captures the stream.
    if constexpr (requires { requires driver_of<B>::fence::hidden_by_capture; }) {
      while (!taken.wait_for(std::chrono::seconds{1})) {
      }
    }
    taken.wait();
  }

  buffer<T, B> memory;

 private:
  [[nodiscard]] std::byte* own_address() const {
    const region<driver_of<B>> all = internals::of(memory);
    fix_place(*all.target);
    if constexpr (in_host_memory<driver_of<B>>) {
      return host_address(all);
    } else if constexpr (requires { decltype(copy_end_of(all).kind)::device; }) {
      const auto end = copy_end_of(all);
      return end.kind != decltype(end.kind)::device ? end.address() : nullptr;
    } else {
      return nullptr;
    }
  }

  /// A copy of nothing, which is over when the work on the queue is. Like a real one, it is refused
  /// if a guard of those elements has outlived its step.
  [[nodiscard]] pending_copy end_of_work(std::size_t offset, std::size_t count) {
    const region<driver_of<B>> part = internals::of(memory.slice(offset, count));
    if (part.target == nullptr) return {};
    copy_claim{part, access_mode::read_write, claim_kind::host_copy}.finish();
    if (driver_traits<driver_of<B>>::synchronous) return {};
    return internals::make<pending_copy>(pending_job{job_behind_queue(part.target->owner)});
  }

  std::byte* host_;
  bounce_buffer bounce_;
};

}  // namespace seam::detail
