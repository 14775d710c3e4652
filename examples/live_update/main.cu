// live_update [UPDATES]
// live_update --closed-loop [STEPS [PLOT.svg]]
//
// The GPU applies a table of gains to a stream of samples, and the host replaces that table
// thousands of times a second. A table sent by cudaMemcpyAsync queues behind the samples for the
// copy engine, unless it is small enough for the driver to send with its commands. One written
// through cuda_gdr never does.
//
// With --closed-loop the host needs the GPU's answer before it can go on. The program times that
// round trip by three methods, and plots their distributions, by default in live_update.svg.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <future>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <seam/cuda.hpp>

#include "closed_loop.hpp"
#include "support/command_line.hpp"
#include "support/output_file.hpp"

namespace {

constexpr std::size_t batch_samples = std::size_t{4} << 20;
constexpr unsigned frames_per_update = 16;

__global__ void apply_gains(seam::device_view<const float> samples,
                            seam::device_view<const float> gains, seam::device_view<float> levels) {
  const unsigned channel = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (std::size_t i = channel; i < samples.size(); i += gains.size()) sum += samples[i];
  levels[channel] = sum * gains[channel] / frames_per_update;
}

void check(cudaError_t code) {
  if (code != cudaSuccess) throw std::runtime_error{cudaGetErrorString(code)};
}

/// Batches of samples, one being read while the next is uploaded. Every sample is 1, so that a
/// level shows which gain was applied.
class sample_stream {
 public:
  explicit sample_stream(cudaStream_t stream)
      : gpu_{stream},
        source_(batch_samples, 1.0F, seam::cuda_pinned{stream}),
        batches_{batch{batch_samples, gpu_}, batch{batch_samples, gpu_}} {
    seam::copy(source_, batches_[0]);
    upload_next();
  }

  /// Throws if the last upload has failed.
  void finish() { upload_.get(); }

  [[nodiscard]] auto next(std::size_t count) {
    if (upload_.wait_for(std::chrono::seconds{0}) == std::future_status::ready) {
      upload_.get();
      gpu_.finish();
      ++batch_;
      upload_next();
    }
    position_ = (position_ + count) % batch_samples;
    return seam::lend(batches_[batch_ % 2], seam::read_only, position_, count);
  }

 private:
  void upload_next() {
    upload_ = std::async(std::launch::async, [this, &spare = batches_[(batch_ + 1) % 2]] {
      seam::copy(source_, spare);
    });
  }

  using batch = seam::buffer<float, seam::cuda_device>;

  seam::cuda_device gpu_;
  seam::vector<float, seam::cuda_pinned> source_;
  std::array<batch, 2> batches_;
  std::size_t batch_ = 0;
  std::size_t position_ = 0;
  std::future<void> upload_;
};

/// Times each update from the decision to change the gains until they have been applied.
/// `send(table, first)` writes the gains first, first + 1, ... to `table`.
template <class Send>
void run(const char* name, const seam::cuda_gdr& gpu, unsigned channels, std::size_t updates,
         Send send) {
  using clock = std::chrono::steady_clock;
  using table = seam::buffer<float, seam::cuda_gdr>;
  sample_stream samples{gpu.queue()};
  std::array<table, 2> tables{table{channels, gpu}, table{channels, gpu}};
  seam::buffer<float, seam::cuda_pinned> levels{channels, seam::cuda_pinned{gpu.queue()}};

  std::vector<double> microseconds(updates);
  const auto began = clock::now();
  for (std::size_t update = 0; update < updates; ++update) {
    const auto first = static_cast<float>(update % 1000);
    {
      const auto frames = samples.next(frames_per_update * channels);
      const auto out = seam::lend(levels, seam::overwrite);
      const auto start = clock::now();
      send(tables[update % 2], first);
      const auto gains = seam::lend(tables[update % 2], seam::read_only);
      apply_gains<<<channels / 64, 64, 0, gpu.queue()>>>(frames.view(), gains.view(), out.view());
      check(cudaGetLastError());
      gpu.finish();
      microseconds[update] =
          std::chrono::duration<double, std::micro>{clock::now() - start}.count();
    }
    gpu.finish();
    float expected = first;
    for (const float level : levels.map(seam::read_only)) {
      if (level != expected++) throw std::runtime_error{"a kernel used a stale gain"};
    }
  }
  const double seconds = std::chrono::duration<double>{clock::now() - began}.count();
  samples.finish();

  std::sort(microseconds.begin(), microseconds.end());
  const auto at = [&](std::size_t per_mille) { return microseconds[updates * per_mille / 1000]; };
  std::printf("%-16s %8u %10.0f %9.1f %9.1f %9.1f %9.1f\n", name, channels,
              double(updates) / seconds, at(500), at(900), at(990), at(999));
}

void compare(const seam::cuda_gdr& gpu, unsigned channels, std::size_t updates) {
  run("cuda_gdr", gpu, channels, updates, [](auto& table, float first) {
    auto gains = table.map(seam::overwrite);
    std::iota(gains.begin(), gains.end(), first);
  });

  seam::vector<float, seam::cuda_pinned> staged(channels, seam::cuda_pinned{gpu.queue()});
  run("cudaMemcpyAsync", gpu, channels, updates, [&](auto& table, float first) {
    std::iota(staged.begin(), staged.end(), first);
    const auto gains = seam::lend(table, seam::overwrite);
    check(cudaMemcpyAsync(gains.data(), staged.data(), gains.size_bytes(), cudaMemcpyHostToDevice,
                          gpu.queue()));
  });
}

void compare_closed_loops(const seam::cuda_gdr& gpu, std::size_t steps, const std::string& path) {
  using namespace seam::examples;
  output_file plot{path};
  std::FILE* const text = plot.is_standard_output() ? stderr : stdout;
  const std::array methods{loop_by_copies(gpu, steps), loop_by_guards(gpu, steps),
                           loop_by_channel(gpu, steps)};
  const std::string title = gpu.info().device + "; microseconds from a reading to its command";
  std::fprintf(text, "%s\n%-20s %9s %9s %9s %9s\n", title.c_str(), "", "50%", "90%", "99%",
               "99.9%");
  for (const latencies& each : methods) {
    std::fprintf(text, "%-20s %9.1f %9.1f %9.1f %9.1f\n", each.name.c_str(), each.quantile(0.5),
                 each.quantile(0.9), each.quantile(0.99), each.quantile(0.999));
  }
  const std::string picture = latency_plot(title, methods);
  plot.write(std::span{picture});
  plot.commit();
  std::fprintf(text, "The plot is in %s\n", path.c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  bool closed_loop = false;
  std::size_t updates = 0;
  std::string plot;
  seam::examples::command_line line{"live_update",
                                    "Times the updates of a table that the GPU is using."};
  line.add_flag("--closed-loop", closed_loop, "times round trips to the GPU, and plots them");
  line.add_number("UPDATES", updates, 1, 100'000'000, "default 5000, or 100000 in a closed loop");
  line.add("PLOT", "FILE", "gets the closed loop's plot; default live_update.svg",
           [&](const std::string& name) { plot = name; });
  if (!line.parse(argc, argv)) return 0;
  if (!closed_loop && !plot.empty())
    throw std::invalid_argument{"only --closed-loop makes a plot; add it, or name no file"};
  if (updates == 0) updates = closed_loop ? 100'000 : 5'000;

  const auto gpu = seam::cuda_gdr::on_device(0);
  if (closed_loop) {
    compare_closed_loops(gpu, updates, plot.empty() ? "live_update.svg" : plot);
    return 0;
  }
  std::printf("%s; microseconds from new gains until they are applied\n",
              gpu.info().device.c_str());
  std::printf("%-16s %8s %10s %9s %9s %9s %9s\n", "", "gains", "updates/s", "50%", "90%", "99%",
              "99.9%");

  for (const unsigned channels : {1024U, 16384U}) compare(gpu, channels, updates);
} catch (const seam::unsupported& refusal) {
  std::fprintf(stderr, "live_update: %s\n", refusal.what());
  return 4;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "live_update: %s\n", failure.what());
  return 1;
}
