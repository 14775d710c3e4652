// Turns IQ samples, from a file or an endless pipe, into spectra and a waterfall picture. The part
// that uses seam is in job.hpp.
#include "spectrometer/arguments.hpp"
#include "spectrometer/job.hpp"
#include "spectrometer/recording.hpp"
#include "spectrometer/results.hpp"
#include "spectrometer/signals.hpp"
#include "support/portable/run.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>

namespace {
using namespace seam::examples;

/// Adds the spectra up to the first that is not finite. @throws damaged_input at that one.
void add_finite(spectra::results& results, std::span<const float> rows,
                const spectra::settings& bank, const std::string& input) {
  const auto bad = std::ranges::find_if_not(rows, [](float x) { return std::isfinite(x); });
  const auto finite = static_cast<std::size_t>(bad - rows.begin());
  results.add(rows.first(finite - finite % bank.channels));
  if (bad == rows.end()) return;
  throw spectra::damaged_input{
      input + ": the spectrum from sample " +
      std::to_string(results.spectra() * bank.channels * bank.average) +
      " on is not finite; the input has NaN, infinite or huge values, or is of another format"};
}

void analyse(const spectra::arguments& asked) {
  const std::size_t channels = asked.bank.channels;
  const std::size_t per_spectrum = channels * asked.bank.average;
  spectra::recording source{asked.files[0]};
  const spectra::result_paths paths{source, asked.files[1], asked.files[2]};
  // A pipe's samples cannot be read again, so their spectra must outlive a crash.
  const bool is_live = !S_ISREG(source.input().status().st_mode);
  spectra::results results{paths, is_live ? appears::as_written : appears::when_finished, channels};
  spectra::end_the_input_on_signals();
  spectra::sample_reader samples = source.samples(asked.format, asked.signal);

  const bool shows_progress = ::isatty(STDERR_FILENO) != 0;
  const auto write = [&](std::span<const float> rows) {
    add_finite(results, rows, asked.bank, source.input().name());
    if (shows_progress) std::fprintf(stderr, "\r%zu spectra", results.spectra());
  };
  job work{std::ref(samples), samples.format(), asked.bank, write};

  std::exception_ptr failure;
  bool keeps = true;
  try {
    run_on(work, asked.backend);
  } catch (const spectra::damaged_input&) {
    // The spectra before the damage are right, but must not replace those of a whole run.
    failure = std::current_exception();
    keeps = results.are_visible() || !paths.hold_earlier_results;
  } catch (...) {
    failure = std::current_exception();
    keeps = results.are_visible();
  }
  if (shows_progress) std::fputs("\r\033[K", stderr);
  if (keeps && results.spectra() != 0) {
    results.commit();
    std::fprintf(stderr, "made     %zu spectra of %zu channels%s\n", results.spectra(), channels,
                 spectra::interrupted ? ", until a signal came" : "");
  } else if (results.spectra() != 0) {
    std::fputs("kept     the files as they were\n", stderr);
  }
  if (failure) std::rethrow_exception(failure);
  if (results.spectra() == 0) {
    if (spectra::interrupted) throw std::runtime_error{"a signal came before the first spectrum"};
    throw std::runtime_error{"the input has " + std::to_string(work.samples) +
                             " samples, but a spectrum needs " + std::to_string(per_spectrum) +
                             "; lower --channels or --average"};
  }
  std::fprintf(stderr, "left     %zu samples after the last spectrum\n",
               static_cast<std::size_t>(work.samples % per_spectrum));
}

}  // namespace

int main(int count, char** words) try {
  spectra::arguments asked;
  if (asked.parse(count, words)) analyse(asked);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "spectrometer: %s\n", failure.what());
  return dynamic_cast<const cannot_open*>(&failure) != nullptr ? 4 : 1;
}
