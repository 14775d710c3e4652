#pragma once

#include "spectrometer/recording.hpp"
#include "spectrometer/waterfall.hpp"
#include "support/file_descriptor.hpp"
#include "support/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>

namespace seam::examples::spectra {

/// Where the two results go. The constructor makes sure that neither overwrites another file of
/// the run.
struct result_paths {
  std::string powers;
  std::string picture;
  bool hold_earlier_results = false;

  /// The name `-` is standard output. @throws std::runtime_error, std::invalid_argument
  result_paths(const recording& source, const std::string& powers_name,
               const std::string& picture_name)
      : powers{powers_name == "-" ? "/dev/stdout" : powers_name},
        picture{picture_name == "-" ? "/dev/stdout" : picture_name} {
    // Two paths can lead to one new file, which shows only once that file exists.
    if (status_of(powers).st_mode == 0) {
      const file_descriptor made{::open(powers.c_str(), O_WRONLY | O_CREAT, 0666), powers,
                                 "cannot create"};
    }
    const struct stat of_powers = status_of(powers);
    const struct stat of_picture = status_of(picture);
    const auto is_written = [&](const struct stat& input) {
      return collide(of_powers, input) || collide(of_picture, input);
    };
    if (collide(of_powers, of_picture) || is_written(source.input().status()) ||
        (source.sigmf() && is_written(status_of(source.sigmf()->file)))) {
      throw std::invalid_argument{"the samples, the spectra and the picture must be three files"};
    }
    hold_earlier_results = of_powers.st_size != 0 || of_picture.st_size != 0;
  }

 private:
  /// All zero if there is no such file.
  static struct stat status_of(const std::string& path) {
    struct stat status{};
    return ::stat(path.c_str(), &status) == 0 ? status : decltype(status){};
  }

  /// Neither /dev/null nor a socket that is both read and written loses anything.
  static bool collide(const struct stat& a, const struct stat& b) {
    return (S_ISREG(a.st_mode) || S_ISFIFO(a.st_mode) || S_ISBLK(a.st_mode)) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
  }
};

/// The spectra and their picture. The picture always appears whole, at the end.
class results {
 public:
  /// `when` is for the spectra. @throws std::runtime_error
  results(const result_paths& paths, appears when, std::size_t channels)
      : powers_{paths.powers, when},
        picture_{paths.picture},
        waterfall_{channels},
        channels_{channels} {}

  [[nodiscard]] std::size_t spectra() const { return waterfall_.spectra(); }

  /// Whether a reader has the spectra so far, even if they are never committed.
  [[nodiscard]] bool are_visible() const { return powers_.appears_as_written(); }

  /// Takes whole spectra. @throws std::runtime_error
  void add(std::span<const float> rows) {
    if (rows.empty()) return;  // Even an empty write would end a live run's earlier file.
    for (std::size_t at = 0; at < rows.size(); at += channels_) {
      waterfall_.add(rows.subspan(at, channels_));
    }
    write_failed_ = true;
    powers_.write(rows);
    write_failed_ = false;
  }

  /// After a failed `add`, it commits the picture alone. @throws std::runtime_error
  void commit() {
    const std::string image = waterfall_.picture();
    picture_.write(std::span{image});
    if (!write_failed_) powers_.commit();
    picture_.commit();
  }

 private:
  output_file powers_;
  output_file picture_;
  waterfall waterfall_;
  std::size_t channels_;
  bool write_failed_ = false;
};

}  // namespace seam::examples::spectra
