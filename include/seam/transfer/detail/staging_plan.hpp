#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include <seam/platform/cpu.hpp>
#include <seam/shape/size.hpp>
#include <seam/transfer/detail/staging_ring.hpp>
#include <seam/transfer/staging_options.hpp>

namespace seam::detail {

/// The variable's value, or 0 if it is not set.
/// @throws std::invalid_argument unless that is a whole number from `least` to `most`.
inline std::size_t number_in_environment(const char* variable, std::size_t least,
                                         std::size_t most) {
  const char* const text = std::getenv(variable);
  if (text == nullptr || *text == '\0') return 0;
  char* end = nullptr;
  const unsigned long long value = std::strtoull(text, &end, 10);
  if (*end == '\0' && value >= least && value <= most) return static_cast<std::size_t>(value);
  throw std::invalid_argument{std::string{variable} + " is " + text +
                              "; give a whole number from " + std::to_string(least) + " to " +
                              std::to_string(most) + ", or leave it out"};
}

/// `given`, or else the environment's value, or else 0.
inline std::size_t staging_setting(std::size_t given, const char* variable, std::size_t least,
                                   std::size_t most) {
  if (given == 0) return number_in_environment(variable, least, most);
  const std::string name = std::string{"the field of staging_options for "} + variable;
  return checked_count(name.c_str(), given, least, most);
}

inline staging_route route_setting(staging_route given) {
  const char* const text = std::getenv("SEAM_STAGING_ROUTE");
  if (given != staging_route::automatic || text == nullptr || *text == '\0') return given;
  const std::string name = text;
  if (name == "automatic") return staging_route::automatic;
  if (name == "staged") return staging_route::staged;
  if (name == "direct") return staging_route::direct;
  if (name == "mapped") return staging_route::mapped;
  throw std::invalid_argument{"SEAM_STAGING_ROUTE is " + name +
                              "; give automatic, staged, direct or mapped"};
}

/// `staging_options` with the blanks filled in.
struct staging_plan {
  /// The least that a thread copies at a time. Less would not pay for claiming it.
  static constexpr std::size_t smallest_piece = std::size_t{32} << 10;

  /// More threads than this saturate the memory of any one socket.
  static constexpr std::size_t most_derived_threads = 24;

  static constexpr std::size_t large_window = std::size_t{4} << 20;

  explicit staging_plan(const staging_options& options, std::size_t cpus = usable_cpus())
      : threads{staging_setting(options.threads, "SEAM_STAGING_THREADS", 1, 1024)},
        window{staging_setting(options.window, "SEAM_STAGING_WINDOW", 4096, std::size_t{1} << 28)},
        windows{staging_setting(options.windows, "SEAM_STAGING_WINDOWS", 2, 64)},
        stage_from{
            staging_setting(options.stage_from, "SEAM_STAGING_FROM", 1, ~std::size_t{0} / 2)},
        route{route_setting(options.route)},
        shares_workers{threads == 0},
        stages_at_once{stage_from != 0 || route == staging_route::staged} {
    // The caller copies too while it waits, so it takes the place of one worker.
    if (threads == 0) threads = std::clamp<std::size_t>(cpus - 1, 1, most_derived_threads);
    copiers = shares_workers && cpus == 1 ? 1 : threads + 1;
    // Large windows spare driver calls. But a few threads read a download faster from a ring that
    // stays in the last-level cache.
    download_window = window != 0 ? window : std::min(std::bit_floor(copiers) << 20, large_window);
    if (window == 0) window = large_window;
    // The device writes at half speed to lines that are still in a core's own cache, so the ring
    // has to be larger than those caches together.
    if (windows == 0) windows = copiers > 4 ? 8 : 4;
    if (stage_from == 0) stage_from = std::size_t{1} << 20;
  }

  [[nodiscard]] std::size_t window_of(bool uploads) const noexcept {
    return uploads ? window : download_window;
  }

  [[nodiscard]] std::size_t ring_bytes(bool uploads) const noexcept {
    return round_up(window_of(uploads), ring_entry::alignment) * windows;
  }

  /// What a thread copies at a time, of a part of that size.
  [[nodiscard]] std::size_t piece_of(std::size_t part_bytes, bool of_file) const noexcept {
    // A thread that is preempted holds up its whole part, so few threads share one.
    constexpr std::size_t most_pieces = 8;
    // A file's piece is a system call. Those are faster when long, so two parts share the threads.
    const std::size_t pieces = std::min(of_file ? (copiers + 1) / 2 : copiers, most_pieces);
    return std::max(round_up((part_bytes + pieces - 1) / pieces, smallest_piece), smallest_piece);
  }

  std::size_t threads;
  std::size_t window;
  std::size_t download_window = 0;
  std::size_t windows;
  std::size_t stage_from;
  staging_route route;
  bool shares_workers;      ///< The user did not choose `threads`.
  bool stages_at_once;      ///< The user said what to stage, so the first such copy is staged too.
  std::size_t copiers = 0;  ///< How many threads copy at once, the caller included.
};

}  // namespace seam::detail
