// What the first copies of a process cost: the time of one upload of 16 MiB, and the threads and
// the host memory, pinned or not, that twenty policies hold once each has copied both ways.
//
// For each repetition the program starts itself again. `SEAM_BENCH_FRESH` then names the row, and
// the new process prints its three figures and ends.
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>
#include <unistd.h>

#include "cuda/streaming/methods.hpp"
#include "support/rows.hpp"

namespace fresh_process {

using namespace seam::bench;

constexpr std::size_t bytes = std::size_t{16} << 20U;
constexpr std::size_t words = bytes / sizeof(word);

/// A policy that has copied nothing yet, and its buffer.
struct device_end {
  seam::cuda_device gpu = open_gpu();
  seam::buffer<word, seam::cuda_device> buffer{words, gpu};
  word* address = seam::lend(buffer, seam::read_write).data();  ///< For the baseline.
};

struct trial {
  bool with_seam;
  std::size_t policies;
  bool both_ways;
  int repetitions;
};

const std::map<std::string, trial> trials{{"first_upload/baseline_memcpy", {false, 1, false, 3}},
                                          {"first_upload/seam", {true, 1, false, 3}},
                                          {"twenty_policies/baseline_memcpy", {false, 20, true, 1}},
                                          {"twenty_policies/seam", {true, 20, true, 1}}};

/// A number from the kernel's account of this process.
double status(const std::string& key) {
  std::ifstream lines{"/proc/self/status"};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(key)) return std::stod(line.substr(key.size()));
  }
  throw std::runtime_error{"/proc/self/status has no " + key};
}

void measure(const trial& row) {
  std::vector<word> input(words);
  std::vector<word> output(words);
  for (std::size_t i = 0; i < words; ++i) input[i] = noise(i);
  std::vector<device_end> ends(row.policies);
  check(cudaDeviceSynchronize());
  const double threads = status("Threads:");
  const double resident_kib = status("VmRSS:");

  const auto began = std::chrono::steady_clock::now();
  for (device_end& end : ends) {
    if (row.with_seam) {
      seam::copy(input, end.buffer);
      if (row.both_ways) seam::copy(end.buffer, output);
    } else {
      check(cudaMemcpy(end.address, input.data(), bytes, cudaMemcpyHostToDevice));
      if (row.both_ways)
        check(cudaMemcpy(output.data(), end.address, bytes, cudaMemcpyDeviceToHost));
    }
  }
  check(cudaDeviceSynchronize());
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
  const double new_threads = status("Threads:") - threads;
  const double new_bytes = (status("VmRSS:") - resident_kib) * 1024;

  bool correct = !row.both_ways || output == input;
  for (const device_end& end : ends) {
    correct = correct && holds_on_device(end.address, words, 0, 0, end.gpu.queue());
  }
  if (correct) std::printf("%.9f %.0f %.0f\n", took.count(), new_threads, new_bytes);
}

void run_in_new_process(benchmark::State& state, const std::string& name) {
  const std::string command =
      "SEAM_BENCH_FRESH=" + name + " /proc/" + std::to_string(getpid()) + "/exe";
  for ([[maybe_unused]] auto _ : state) {
    double seconds = 0;
    double threads = 0;
    double host_bytes = 0;
    std::FILE* const child = popen(command.c_str(), "r");
    const bool read =
        child != nullptr && std::fscanf(child, "%lf %lf %lf", &seconds, &threads, &host_bytes) == 3;
    if (child == nullptr || pclose(child) != 0 || !read) {
      state.SkipWithError("the new process failed, or its result was wrong");
      break;
    }
    state.SetIterationTime(seconds);
    state.counters["new_threads"] = threads;
    state.counters["new_host_bytes"] = host_bytes;
  }
}

const rows added{[] {
  if (const char* const name = std::getenv("SEAM_BENCH_FRESH")) {
    measure(trials.at(name));
    std::exit(0);
  }
  require_gpu();
  for (const auto& [name, row] : trials) {
    benchmark::RegisterBenchmark(name.c_str(), run_in_new_process, name)
        ->Iterations(1)
        ->Repetitions(row.repetitions)
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }
}};

}  // namespace fresh_process
