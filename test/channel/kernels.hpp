#pragma once

// The tests' kernels, for a thread, a stand-in's host function and a GPU alike.
#include <cstddef>

#include <seam/channel/channel_end.hpp>

#if defined(__CUDACC__) || defined(__HIP__)
#define SEAM_TEST_KERNEL __host__ __device__
#else
#define SEAM_TEST_KERNEL
#endif

namespace seam::test::channels {

template <std::size_t Bytes>
struct message {
  unsigned char bytes[Bytes];
  bool operator==(const message&) const = default;
};

/// Neither is a whole number of words or of lines.
using small = message<67>;
using large = message<4099>;

enum class plan : int {
  echo,          ///< Answers each request, with 1 added to every byte.
  echo_once,     ///< Returns after the first answer.
  count,         ///< Answers nothing until the channel is closed, and then says how many it got.
  flood,         ///< Sends for as long as it can.
  echo_batched,  ///< `echo`, by `send_batched`.
  crowd_echoes,  ///< `echo`, but many threads are given the end.
  take_two,      ///< Takes two requests and returns, with no answer.
  batch_two      ///< Answers two requests by `send_batched`, and returns.
};

template <class End>
SEAM_TEST_KERNEL void serve(End& end, plan what) {
  typename End::request_type each{};
  if (what == plan::flood) {
    while (end.send(each)) ++each.bytes[0];
    return;
  }
  typename End::reply_type total{};
  while (end.receive(each)) {
    ++total.bytes[0];
    if (what == plan::take_two && total.bytes[0] == 2) return;
    if (what == plan::count || what == plan::take_two) continue;
    for (unsigned char& byte : each.bytes) ++byte;
    const bool batches = what == plan::echo_batched || what == plan::batch_two;
    batches ? end.send_batched(each) : end.send(each);
    if (what == plan::echo_once || (what == plan::batch_two && total.bytes[0] == 2)) return;
  }
  if (what == plan::count) end.send(total);
}

// In kernels.cu. `stream` is CUDA's or HIP's.
void launch_on_gpu(void* stream, const channel_end<small, small>& end, plan what);
/// A whole block echoes.
void launch_on_gpu(void* stream, const channel_end<large, large>& end, plan what);
/// Faults at the first request.
void launch_faulty(void* stream, const channel_end<small, small>& end);
/// Launches one of two kernels that do nothing, and that no other function launches.
void launch_idle(void* stream, bool second);

}  // namespace seam::test::channels
