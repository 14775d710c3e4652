#include "endurance/soak.hpp"
#include "support/host_rig.hpp"

#include <malloc.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace seam::test::soak {

const source on_host{[](std::vector<workload>& workloads) {
  add<host_rig>(workloads, "host", [] {});
  add<adapted<host_rig, pool>>(workloads, "pool<host>", [] {});
}};

struct usage {
  long resident_mebibytes = 0;
  std::size_t heap_kibibytes = 0;
  long descriptors = 0;
};

usage measure() {
  malloc_trim(0);  // Each thread's arena keeps freed memory, which would pass for growth.
  long mapped_pages = 0;
  long resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> mapped_pages >> resident_pages;
  const auto heap = mallinfo2();
  return {resident_pages * sysconf(_SC_PAGESIZE) >> 20, (heap.uordblks + heap.hblkhd) >> 10,
          std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {})};
}

/// Returns what went wrong, if anything.
std::string run_for(std::chrono::duration<double> length, const std::vector<workload>& workloads,
                    std::atomic<unsigned>& bouts) {
  const auto end = std::chrono::steady_clock::now() + length;
  std::array<std::string, 16> failures;
  {
    std::vector<std::jthread> threads;
    threads.reserve(failures.size());
    for (std::string& failure : failures) {
      threads.emplace_back([&] {
        do {
          const unsigned bout = bouts++;
          const workload& next = workloads[bout % workloads.size()];
          try {
            if (!next.run(bout / static_cast<unsigned>(workloads.size()) + 1))
              failure = "wrong bytes";
          } catch (const std::exception& thrown) {
            failure = thrown.what();
          }
          if (!failure.empty())
            failure += " on " + next.name + ", bout " + std::to_string(bout) + "\n";
        } while (failure.empty() && std::chrono::steady_clock::now() < end);
      });
    }
  }
  return std::accumulate(failures.begin(), failures.end(), std::string{});
}

TEST_CASE("16 threads use every policy for SEAM_SOAK_SECONDS", "[soak]") {
  const char* const setting = std::getenv("SEAM_SOAK_SECONDS");
  const std::chrono::duration<double> length{setting != nullptr ? std::stod(setting) : 2};
  std::vector<workload> workloads;
  for (const auto open : source::all()) open(workloads);
  for (const workload& each : workloads) std::printf("%s ", each.name.c_str());

  std::atomic<unsigned> bouts{0};
  std::array<usage, 10> after{};
  for (usage& sample : after) {
    const std::string failures = run_for(length / after.size(), workloads, bouts);
    INFO(failures);
    REQUIRE(failures.empty());
    sample = measure();
    std::printf("\n%8u bouts, %5ld MiB resident, %7zu KiB on the heap, %4ld descriptors",
                bouts.load(), sample.resident_mebibytes, sample.heap_kibibytes, sample.descriptors);
    std::fflush(stdout);
  }
  std::printf("\n");
  // The first half fills the caches, which a short run does not get to the end of.
  if (length >= std::chrono::minutes{1}) {
    CHECK(after.back().resident_mebibytes <= after[4].resident_mebibytes * 105 / 100);
    CHECK(after.back().heap_kibibytes <= after[4].heap_kibibytes * 101 / 100 + 256);
  }
  CHECK(after.back().descriptors <= after[4].descriptors);
}

}  // namespace seam::test::soak
