#pragma once

// The ways to have a message answered. Each has `send(request)` and `receive(reply)`.
#include <cstddef>
#include <new>

#include <seam/cuda.hpp>

#include "../raw.hpp"
#include "messages.hpp"

namespace seam::bench::channels {

/// Whether a kernel tells the host of each reply, or of all that it has once it runs out of work.
enum class replies { each, batched };

template <class Message, replies Mode>
__global__ void serve(channel_end<Message, Message> end) {
  if constexpr (Message::threads == 1) {
    for (Message each; end.receive(each);) {
      for (uint4& part : each.parts) part = answer(part);
      Mode == replies::each ? end.send(each) : end.send_batched(each);
    }
  } else {
    __shared__ Message each;
    while (end.block_receive(each)) {
      each.parts[threadIdx.x] = answer(each.parts[threadIdx.x]);
      end.block_send(each);
    }
  }
}

template <class Message, class Policy, replies Mode = replies::each>
class by_channel {
 public:
  by_channel(const Policy& policy, std::size_t depth) : line_{policy, depth} {
    serve<Message, Mode><<<1, Message::threads, 0, policy.queue()>>>(line_.device_end());
    check(cudaGetLastError());
  }

  void send(const Message& request) { line_.send(request); }
  /// In place, as in `Message reply = line.receive()`.
  void receive(Message& reply) { new (&reply) Message{line_.receive()}; }

 private:
  channel<Message, Message, Policy> line_;
};

template <class Message>
__global__ void answer_once(const Message* request, Message* reply) {
  reply->parts[threadIdx.x] = answer(request->parts[threadIdx.x]);
}

/// Copy, launch, copy and wait, as three calls or as one graph. The messages must be pinned.
template <class Message, bool AsGraph>
class by_copies {
 public:
  by_copies(const cuda_pinned& policy, std::size_t /*depth*/) : stream_{policy.queue()} {}
  by_copies(const by_copies&) = delete;
  by_copies& operator=(const by_copies&) = delete;
  ~by_copies() {
    if (graph_ != nullptr) cudaGraphExecDestroy(graph_);
    cudaFree(device_);
  }

  void send(const Message& request) { request_ = &request; }

  /// The graph is made at the first call, so the two addresses must not change.
  void receive(Message& reply) {
    if (AsGraph && graph_ == nullptr) {
      cuda_api::begin_capture(stream_);
      enqueue(reply);
      graph_ = cuda_api::end_capture(stream_);
    }
    AsGraph ? check(cudaGraphLaunch(graph_, stream_)) : enqueue(reply);
    check(cudaStreamSynchronize(stream_));
  }

 private:
  void enqueue(Message& reply) {
    check(cudaMemcpyAsync(device_, request_, sizeof reply, cudaMemcpyHostToDevice, stream_));
    answer_once<<<1, Message::size, 0, stream_>>>(device_, device_ + 1);
    check(cudaMemcpyAsync(&reply, device_ + 1, sizeof reply, cudaMemcpyDeviceToHost, stream_));
  }

  cudaStream_t stream_;
  Message* device_ = raw_device<Message>(2);
  const Message* request_ = nullptr;
  cudaGraphExec_t graph_ = nullptr;
};

}  // namespace seam::bench::channels
