#pragma once

#include <cstddef>
#include <cstdio>
#include <string>

namespace seam {

/// Where the time of one `for_each_tile` went. The four times are the calling thread's, in seconds,
/// and add up to the whole run.
struct pipeline_report {
  std::size_t steps = 0;               ///< The calls of the function.
  std::size_t tiles_per_transfer = 1;  ///< Above 1 if neighbouring tiles moved together.
  std::size_t bytes_in = 0;            ///< Pulled from the arrays, halos included.
  std::size_t bytes_out = 0;           ///< Pushed to them.
  /// The fewest slots of an array that has more tiles than slots; 0 if there is none.
  std::size_t slot_count = 0;
  /// How often a chunk of an array was decoded that had been decoded before.
  std::size_t chunks_decoded_again = 0;

  /// The transfers that a GPU engine staged meanwhile, those of other threads included.
  std::size_t staged = 0;
  std::size_t direct = 0;   ///< The same for the direct route.
  std::size_t mapped = 0;   ///< The same for the mapped route.
  std::size_t workers = 0;  ///< The engine's threads; 0 if it has none, or does not say.

  double in_function = 0;  ///< In the user's function.
  double on_kernels = 0;   ///< Waiting for work that the function enqueued.
  double on_link = 0;      ///< Waiting for transfers between host and device.
  double on_copies =
      0;  ///< The rest: making the host's copies or waiting for them, and setting up.

  /// The whole run.
  [[nodiscard]] double seconds() const noexcept {
    return in_function + on_kernels + on_link + on_copies;
  }
};

/// A few lines for people, which end with what to change.
[[nodiscard]] inline std::string to_string(const pipeline_report& report) {
  const double step = report.in_function + report.on_kernels;
  const char* advice =
      "the function limits the run; speed it up, or use larger tiles if it is short";
  if (report.on_link > step && report.on_link >= report.on_copies) {
    advice = "the link limits the run; move fewer bytes, or do more work on each tile";
  } else if (report.on_copies > step && report.staged == 0 && report.slot_count != 0 &&
             report.slot_count < report.workers) {
    advice = "the host's copies limit the run, and there are fewer slots than workers; raise slots";
  } else if (report.on_copies > step) {
    advice =
        report.staged != 0
            ? "the host's copies limit the run; give it more cores, or pin arrays that it streams "
              "again"
            : "the host's copies limit the run; use larger tiles, more threads or a faster source";
  }
  const std::string again = report.chunks_decoded_again == 0
                                ? ""
                                : "chunks were decoded again " +
                                      std::to_string(report.chunks_decoded_again) +
                                      " times; raise cache_bytes, or use tiles of whole chunks\n";
  const auto mib = [](std::size_t bytes) { return static_cast<double>(bytes) / (1 << 20); };
  char text[640];
  std::snprintf(text, sizeof text,
                "%zu steps in %.1f ms: %.1f MiB in, %.1f MiB out, %zu to a transfer\n"
                "workers: %zu; GPU transfers: %zu staged, %zu direct, %zu mapped\n"
                "host's copies %.1f ms, link %.1f ms, function %.1f ms, its kernels %.1f ms\n%s\n",
                report.steps, 1e3 * report.seconds(), mib(report.bytes_in), mib(report.bytes_out),
                report.tiles_per_transfer, report.workers, report.staged, report.direct,
                report.mapped, 1e3 * report.on_copies, 1e3 * report.on_link,
                1e3 * report.in_function, 1e3 * report.on_kernels, advice);
  return text + again;
}

}  // namespace seam
