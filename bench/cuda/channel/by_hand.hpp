#pragma once

// A polling kernel with nothing to spare: no flow control, no wrap, and no watch on the kernel.
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <type_traits>

#include <cuda/atomic>

#include <seam/cuda.hpp>

#include "../raw.hpp"
#include "messages.hpp"
#include "methods.hpp"

namespace seam::bench::channels {

inline constexpr unsigned ring_slots = 64;
inline constexpr std::uint64_t stop = ~std::uint64_t{0};

template <class Message>
struct ring {
  alignas(128) std::uint64_t count;
  alignas(128) Message messages[ring_slots];
};

using system_word = cuda::atomic_ref<std::uint64_t, cuda::thread_scope_system>;

/// Returns the new count, or `stop` after some seconds.
__device__ inline std::uint64_t poll(std::uint64_t& count, std::uint64_t seen) {
  for (unsigned polls = 0; polls < 10'000'000; ++polls) {
    const std::uint64_t now = system_word{count}.load(cuda::memory_order_acquire);
    if (now != seen) return now;
  }
  return stop;
}

template <class Message, replies Mode>
__global__ void serve_by_hand(ring<Message>* in, ring<Message>* out) {
  constexpr unsigned share = Message::size / Message::threads;
  __shared__ std::uint64_t told;
  for (std::uint64_t done = 0, sent = 0;;) {
    if (done == sent) {
      if (threadIdx.x == 0) sent = poll(in->count, done);
      if constexpr (Message::threads > 1) {
        if (threadIdx.x == 0) told = sent;
        __syncthreads();
        sent = told;
      }
      if (sent == stop) return;
    }
    const uint4* const from = in->messages[done % ring_slots].parts + threadIdx.x * share;
    uint4* const to = out->messages[done % ring_slots].parts + threadIdx.x * share;
    uint4 parts[share];
    for (unsigned i = 0; i < share; ++i) parts[i] = from[i];
    for (unsigned i = 0; i < share; ++i) to[i] = answer(parts[i]);
    if constexpr (Message::threads > 1) __syncthreads();
    ++done;
    if (threadIdx.x == 0 && (Mode == replies::each || done == sent)) {
      system_word{out->count}.store(done, cuda::memory_order_release);
    }
  }
}

/// The caller keeps at most `ring_slots` requests unanswered.
template <class Message, class Policy, replies Mode = replies::each>
class by_hand {
  static constexpr bool mapped = std::is_same_v<Policy, cuda_gdr>;

 public:
  by_hand(const Policy& policy, std::size_t /*depth*/) : memory_{1, policy} {
    ring<Message>* on_device = requests_ = pinned_;
    if constexpr (mapped) {
      const gdr_mapping mapping = cuda_gdr::mapping_of(memory_);
      requests_ = reinterpret_cast<ring<Message>*>(mapping.host());
      on_device = reinterpret_cast<ring<Message>*>(mapping.device());
    }
    pinned_[1].count = 0;
    tell(0);
    serve_by_hand<Message, Mode>
        <<<1, Message::threads, 0, policy.queue()>>>(on_device, pinned_ + 1);
    check(cudaGetLastError());
  }
  by_hand(const by_hand&) = delete;
  by_hand& operator=(const by_hand&) = delete;
  ~by_hand() {
    tell(stop);
    cudaStreamSynchronize(memory_.policy().queue());
    cudaFreeHost(pinned_);
  }

  void send(const Message& request) {
    Message* const slot = &requests_->messages[sent_ % ring_slots];
    mapped ? streaming_store(slot, &request, sizeof request) : void(*slot = request);
    tell(++sent_);
  }

  void receive(Message& reply) {
    for (std::uint64_t polls = 0; answered_ == received_; ++polls) {
      answered_ = __atomic_load_n(&pinned_[1].count, __ATOMIC_ACQUIRE);
      if (polls > 10'000'000'000) throw std::runtime_error{"the polling kernel has stopped"};
    }
    reply = pinned_[1].messages[received_++ % ring_slots];
  }

 private:
  void tell(std::uint64_t count) noexcept {
    __atomic_store_n(&requests_->count, count, __ATOMIC_RELEASE);
    if (mapped) store_fence();
  }

  buffer<ring<Message>, Policy> memory_;  // For its mapping, where there is one.
  ring<Message>* pinned_ = raw_pinned<ring<Message>>(2);
  ring<Message>* requests_ = nullptr;
  std::uint64_t sent_ = 0;
  std::uint64_t answered_ = 0;
  std::uint64_t received_ = 0;
};

}  // namespace seam::bench::channels
