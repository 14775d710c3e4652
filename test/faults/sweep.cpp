#include "sweep.hpp"

#include <dirent.h>

#include <algorithm>
#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
#include <cstdio>
#include <seam/memory/error.hpp>
#include <seam/memory/error_handler.hpp>

#include "heap.hpp"
#include "standin/control.hpp"

namespace faults {
namespace {

std::atomic<int> reports{0};
std::size_t all_points = 0;
std::size_t kept_blocks = 0;  // What process-wide caches hold after a run without a fault.

struct total_printer : Catch::EventListenerBase {
  using EventListenerBase::EventListenerBase;
  void testRunEnded(const Catch::TestRunStats& /*stats*/) override {
    std::printf("fault points tried: %zu\n", all_points);
  }
};

int open_descriptors() {
  int count = 0;
  DIR* folder = opendir("/proc/self/fd");
  if (folder == nullptr) return 0;
  while (readdir(folder) != nullptr) ++count;
  closedir(folder);
  return count;
}

struct outcome {
  std::string failed;  ///< The call or allocation, or "" if the scenario ended before the nth.
  std::string complaint;
};

outcome run(fault planted, std::size_t nth, const std::function<void(trial&)>& scenario,
            const std::function<void()>& settle) {
  const std::string handles = standin::handle_summary();
  const int descriptors = open_descriptors();
  trial attempt{planted};
  reports = 0;
  const auto handler = seam::set_error_handler([](const std::exception&) noexcept { ++reports; });
  if (planted == fault::driver_call) standin::fail_call(nth);
  if (planted == fault::lost_device) standin::lose_device_at_call(nth);
  heap::arm(planted == fault::allocation ? nth : 0);
  try {
    scenario(attempt);
  } catch (const std::exception& failure) {
    const standin::spared own;
    if (planted != fault::lost_device) attempt.complain(std::string{"unusable: "} + failure.what());
  }
  const std::string failed = heap::disarm() ? "operator new" : standin::stop_failing();
  seam::set_error_handler(handler);
  settle();
  standin::restore_device();

  if (failed.empty() && attempt.exceptions() + reports != 0) attempt.complain("a baseless error");
  for (const std::string& rule : standin::take_violations()) attempt.complain(rule);
  if (const std::string left = standin::handle_summary(); left != handles) {
    attempt.complain("handles went from {" + handles + "} to {" + left + "}");
  }
  if (open_descriptors() != descriptors) attempt.complain("a descriptor leaked");
  if (heap::live() > kept_blocks) attempt.complain("heap memory leaked");
  kept_blocks = std::max(kept_blocks, heap::live());
  return {failed, attempt.complaint()};
}

}  // namespace

void trial::expect(bool holds, const char* what) {
  if (holds || (planted_ == fault::lost_device && reports != 0)) return;
  const standin::spared own;
  complain(std::string{"wrong data: "} + what);
}

void trial::judge_exception() {
  const standin::spared own;
  ++exceptions_;
  try {
    throw;
  } catch (const seam::coherence_error& failure) {
    complain(failure.what());
  } catch (const seam::out_of_memory&) {  // NOLINT(bugprone-empty-catch): any fault can cause it.
  } catch (const seam::error& failure) {
    if (planted_ == fault::allocation) complain(std::string{"not bad_alloc: "} + failure.what());
    const bool names_call = *failure.call() != '\0' && *failure.code_name() != '\0';
    if (!names_call && dynamic_cast<const seam::unsupported*>(&failure) == nullptr) {
      complain(std::string{"the error names no call: "} + failure.what());
    }
  } catch (const std::bad_alloc&) {
    if (planted_ != fault::allocation) complain("a bare bad_alloc");
  } catch (const std::exception& failure) {
    complain(std::string{"an undocumented exception: "} + failure.what());
  }
}

void trial::complain(const std::string& text) {
  if (complaint_.empty()) complaint_ = "at or after '" + std::string{step_} + "': " + text;
}

void sweep(const std::string& name, const std::function<void(trial&)>& scenario,
           const std::function<void()>& settle) {
  INFO(name);
  // What the process sets up once and keeps is no leak.
  run(fault::none, 0, scenario, settle);
  kept_blocks = heap::live();
  if (const outcome plain = run(fault::none, 0, scenario, settle); !plain.complaint.empty())
    FAIL("without a fault: " << plain.complaint);
  std::printf("%-44s", name.c_str());
  const std::size_t before = all_points;
  for (const auto& [planted, kind] : {std::pair{fault::driver_call, "failed calls"},
                                      std::pair{fault::allocation, "failed allocations"},
                                      std::pair{fault::lost_device, "lost devices"}}) {
    std::size_t points = 0;
    for (;; ++points) {
      const outcome result = run(planted, points + 1, scenario, settle);
      INFO(kind << ", number " << points + 1 << " (" << result.failed << ") " << result.complaint);
      CHECK(result.complaint.empty());
      if (result.failed.empty()) break;
    }
    std::printf(" %5zu %s", points, kind);
    all_points += points;
  }
  std::printf("\n");
  std::fflush(stdout);
  CHECK(all_points > before);
}

}  // namespace faults

using faults::total_printer;
CATCH_REGISTER_LISTENER(total_printer)
