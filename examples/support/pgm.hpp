#pragma once

#include "support/input_file.hpp"
#include "support/pgm_header.hpp"
#include "support/pgm_pixels.hpp"
#include "support/pixel_array.hpp"

#include <seam/seam.hpp>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace seam::examples {

/// A grey image of 8 or 16 bits, with any maximum value from 1 to 65535.
///
/// - Raw PGM (P5) and PAM of depth 1 (P7) stay in their file, so they may have any size.
/// - Plain PGM (P2) is decoded into memory.
/// - Whatever follows the first image is ignored, as by Netpbm's programs; `note()` says so.
///
/// It refuses colour, transparency, PBM bitmaps, other formats, files that are truncated or were
/// copied as text, and pixels above the maximum, which `check_rows` finds in a raw image.
class pgm_input {
 public:
  /// @throws std::runtime_error naming the file and the cause.
  explicit pgm_input(const std::string& path) : path_{path} {
    const input_file file{path};
    header_ = parse_pgm(file.text(), path);
    if (header_.plain) decoded_ = decode_plain_pixels(file.text(), path, header_);
    note_ = note_on(file.text());
  }

  [[nodiscard]] std::size_t rows() const noexcept { return header_.rows; }
  [[nodiscard]] std::size_t columns() const noexcept { return header_.columns; }
  [[nodiscard]] int max_value() const noexcept { return header_.max_value; }
  [[nodiscard]] std::size_t pixel_bytes() const noexcept { return header_.pixel_bytes(); }
  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  /// `Pixel` is made of bytes. Of a pixel's two, the high one comes first.
  /// @throws error if the file has gone or shrunk.
  template <class Pixel>
  [[nodiscard]] pixel_array<const Pixel> pixels() const {
    static_assert(alignof(Pixel) == 1);
    const std::size_t count = header_.raw_bytes() / sizeof(Pixel);
    if (!header_.plain)
      return file_array<const Pixel>{path_, header_.pixel_offset, count, file_route::sequential};
    return std::span{reinterpret_cast<const Pixel*>(decoded_.bytes.data()), count};
  }

  /// Fills `into` with the pixels from number `first` on. @throws error if the file fails.
  template <class Pixel>
  void read(std::size_t first, std::span<Pixel> into) const {
    const auto all = pixels<Pixel>();
    if (const auto* file = std::get_if<file_array<const Pixel>>(&all)) {
      seam::copy(file->slice(first, into.size()), into);
    } else {
      std::ranges::copy(std::get<0>(all).subspan(first, into.size()), into.begin());
    }
  }

  /// Not left to the constructor, so that a process may read its own rows and no others.
  /// @throws std::runtime_error if a pixel is above the maximum.
  void check_rows(std::size_t first, std::size_t count) const {
    // Under these two maxima no pixel can be too large, so nothing is read.
    if (header_.plain || max_value() == 255 || max_value() == 65535) return;
    const std::size_t end = (first + count) * columns() * pixel_bytes();
    std::vector<std::uint8_t> piece;
    for (std::size_t at = first * columns() * pixel_bytes(); at < end; at += piece.size()) {
      piece.resize(std::min<std::size_t>(end - at, 1 << 20));
      read(at, std::span{piece});
      check_raw_pixels(piece, path_, header_, at / pixel_bytes());
    }
  }

  /// Tells the user of bytes that were passed over, since a wrong size in the header looks the
  /// same. Empty if there are none but blanks at the end.
  [[nodiscard]] const std::string& note() const noexcept { return note_; }

 private:
  [[nodiscard]] std::string note_on(std::string_view contents) const {
    const std::string_view rest =
        contents.substr(header_.plain ? decoded_.end : header_.pixel_offset + header_.raw_bytes());
    if (rest.find_first_not_of(detail::pgm_text::blanks) != std::string_view::npos) {
      return path_ + ": ignored " + counted(rest.size(), "byte") + " after the first image, of " +
             std::to_string(columns()) + " x " + std::to_string(rows()) + " pixels";
    }
    if (header_.stray_blanks == 0) return {};
    return path_ + ": ignored " + counted(header_.stray_blanks, "blank") + " before the pixels";
  }

  static std::string counted(std::size_t count, const char* noun) {
    return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
  }

  std::string path_;
  pgm_header header_;
  decoded_pixels decoded_;
  std::string note_;
};

/// A raw PGM image. Like any created `file_array`, it appears under its name only when it is
/// finished. `Pixel` is as for `pgm_input::pixels`.
template <class Pixel>
class pgm_output {
 public:
  /// @throws std::runtime_error naming the file and the cause.
  pgm_output(const std::string& path, std::size_t rows, std::size_t columns, int max_value = 255)
      : header_{"P5\n" + std::to_string(columns) + ' ' + std::to_string(rows) + '\n' +
                std::to_string(max_value) + '\n'},
        pixels_{file_array<Pixel>::create(
            path, raw_bytes(path, rows, columns, pgm_pixel_bytes(max_value)) / sizeof(Pixel),
            {.offset = header_.size(), .replace = true, .route = file_route::sequential})} {
    seam::copy(std::as_bytes(std::span{header_}), pixels_.header());
  }

  /// An image shaped like `source`. @throws std::runtime_error also if `path` is `source`'s file.
  pgm_output(const std::string& path, const pgm_input& source)
      : pgm_output{apart_from(source, path), source.rows(), source.columns(), source.max_value()} {}

  [[nodiscard]] const file_array<Pixel>& pixels() const noexcept { return pixels_; }

  /// Writes the image to the disk and gives it its name. @throws error
  void commit() const {
    pixels_.sync();
    pixels_.close();
  }

 private:
  static std::string apart_from(const pgm_input& source, const std::string& path) {
    std::error_code absent;
    if (std::filesystem::equivalent(source.path(), path, absent)) {
      throw std::runtime_error{path + ": the input and the output are one file; name another"};
    }
    return path;
  }

  [[nodiscard]] std::size_t raw_bytes(const std::string& path, std::size_t rows,
                                      std::size_t columns, std::size_t pixel_bytes) const {
    if (rows == 0 || columns == 0 ||
        rows > (PTRDIFF_MAX - header_.size()) / pixel_bytes / columns) {
      throw std::runtime_error{path + ": an image cannot have " + std::to_string(columns) + " x " +
                               std::to_string(rows) + " pixels"};
    }
    return rows * columns * pixel_bytes;
  }

  std::string header_;
  file_array<Pixel> pixels_;
};

}  // namespace seam::examples
