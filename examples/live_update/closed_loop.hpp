#pragma once

// The host simulates eight masses, and the GPU is their controller. No step can begin before the
// last one's forces are back, so the loop runs at the speed of a round trip.
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <stdexcept>
#include <vector>

#include <seam/cuda.hpp>

#include "latency_plot.hpp"

namespace seam::examples {

inline constexpr int masses = 8;

struct alignas(16) reading {
  int position[masses];
  int velocity[masses];
};

struct alignas(16) command {
  int force[masses];
  bool operator==(const command&) const = default;
};

/// Pulls each mass back to 0, and damps it.
__host__ __device__ inline command control(const reading& state) {
  command made;
  for (int i = 0; i < masses; ++i) made.force[i] = -state.position[i] / 16 - state.velocity[i] / 4;
  return made;
}

static __global__ void control_once(const reading* state, command* answer) {
  *answer = control(*state);
}

static __global__ void keep_controlling(channel_end<reading, command> end) {
  for (reading state; end.receive(state);) end.send(control(state));
}

/// Times `ask(reading)`, which returns the GPU's command, and checks every answer.
template <class Ask>
latencies run_loop(const char* name, std::size_t steps, Ask ask) {
  using clock = std::chrono::steady_clock;
  constexpr std::size_t warm_up = 100;
  latencies result{name, std::vector<double>(steps)};
  reading state{};
  for (std::size_t step = 0; step < warm_up + steps; ++step) {
    state.velocity[step % masses] += static_cast<int>(step * 7919 % 2001) - 1000;  // A knock.
    const auto start = clock::now();
    const command answer = ask(state);
    result.microseconds[step % steps] =
        std::chrono::duration<double, std::micro>{clock::now() - start}.count();
    if (answer != control(state)) throw std::runtime_error{"the GPU answered a stale reading"};
    for (int i = 0; i < masses; ++i) state.position[i] += state.velocity[i] += answer.force[i];
  }
  std::sort(result.microseconds.begin(), result.microseconds.end());
  return result;
}

inline latencies loop_by_copies(const cuda_gdr& gpu, std::size_t steps) {
  const cudaStream_t stream = gpu.queue();
  vector<reading, cuda_pinned> sent(1, cuda_pinned{stream});
  vector<command, cuda_pinned> received(1, cuda_pinned{stream});
  buffer<reading, cuda_device> readings{1, cuda_device{stream}};
  buffer<command, cuda_device> commands{1, cuda_device{stream}};
  const auto in = lend(readings, read_write);
  const auto out = lend(commands, read_write);
  return run_loop("copy, launch, copy", steps, [&](const reading& state) {
    sent[0] = state;
    cuda_api::copy(in.data(), sent.data(), sizeof(reading), stream);
    control_once<<<1, 1, 0, stream>>>(in.data(), out.data());
    cuda_api::check(cudaGetLastError(), "control_once");
    cuda_api::copy(received.data(), out.data(), sizeof(command), stream);
    cuda_api::synchronize(stream);
    return received[0];
  });
}

inline latencies loop_by_guards(const cuda_gdr& gpu, std::size_t steps) {
  // One buffer for both ways: host and device take turns on it, so its loans record no fences.
  struct alignas(64) exchange {
    reading state;
    command answer;
  };
  buffer<exchange, cuda_gdr> shared{1, gpu};
  return run_loop("guards on cuda_gdr", steps, [&](const reading& state) {
    shared.map(overwrite)[0].state = state;
    {
      const auto loan = lend(shared, read_write);
      control_once<<<1, 1, 0, gpu.queue()>>>(&loan.data()->state, &loan.data()->answer);
      cuda_api::check(cudaGetLastError(), "control_once");
    }
    gpu.finish();
    return shared.map(read_only)[0].answer;
  });
}

inline latencies loop_by_channel(const cuda_gdr& gpu, std::size_t steps) {
  channel<reading, command, cuda_gdr> line{gpu, 1};
  keep_controlling<<<1, 1, 0, gpu.queue()>>>(line.device_end());
  cuda_api::check(cudaGetLastError(), "keep_controlling");
  return run_loop("channel on cuda_gdr", steps, [&](const reading& state) {
    line.send(state);
    return line.receive();
  });
}

}  // namespace seam::examples
