// Blurs an image of any size through a small scratch. The tile loop is in blur.hpp.
#include "support/command_line.hpp"
#include "support/pgm.hpp"
#include "support/portable/run.hpp"
#include "tiled_filter/arguments.hpp"
#include "tiled_filter/job.hpp"
#include "tiled_filter/test_image.hpp"

#include <cstdio>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>

namespace {
using namespace seam;
using namespace seam::examples;

struct all_arguments : filter_arguments {
  std::string backend;
  // Of the image that the program makes:
  std::optional<coordinates<2>> size;
  std::optional<std::size_t> pixel_bytes;

  /// False if only the help was asked for. @throws std::invalid_argument
  [[nodiscard]] bool parse(int count, char** words) {
    command_line line{
        "tiled_filter",
        "Blurs a grey image. With no files, it makes an image and verifies the result.", formats};
    add_to(line);
    add_backend_option(line, backend);
    line.add("--size", "ROWSxCOLUMNS", "of the image that it makes; default: 16384x16384",
             [this](const std::string& text) { size = parse_extents("--size", text); });
    line.add("--bits", "N", "8 or 16, for each pixel of the image that it makes; default: 8",
             [this](const std::string& bits) {
               if (bits != "8" && bits != "16") throw std::invalid_argument{"--bits takes 8 or 16"};
               pixel_bytes = bits == "8" ? 1 : 2;
             });
    if (!line.parse(count, words)) return false;
    if (!files.empty() && (files.size() != 2 || size || pixel_bytes)) {
      throw std::invalid_argument{
          "name an input and an output, or no file and perhaps --size and --bits"};
    }
    return true;
  }
};

void say(const char* message) { std::fprintf(stderr, "tiled_filter: %s\n", message); }

tiling<2> tiles_for(const coordinates<2>& size, std::size_t pixel_bytes,
                    const all_arguments& arguments) {
  return {size, arguments.tile.value_or(default_blur_tile(size, pixel_bytes))};
}

template <class Pixel>
void blur(const image_pair<Pixel>& images, const tiling<2>& tiles, const all_arguments& arguments) {
  job work{images, tiles, arguments.edges, arguments.slots};
  run_on(work, arguments.backend);
  const std::size_t bytes = tiles.extents()[0] * tiles.extents()[1] * sizeof(Pixel);
  const double seconds = work.report.seconds();
  std::printf("image    %zu rows x %zu columns, in %zu tiles of %zu x %zu\n", tiles.extents()[0],
              tiles.extents()[1], tiles.count(), tiles.tile_extents()[0], tiles.tile_extents()[1]);
  std::printf("speed    %.3g GB/s each way, %.3f s\n", static_cast<double>(bytes) / seconds / 1e9,
              seconds);
  std::printf("\n%s\n", to_string(work.report).c_str());
}

template <class Pixel>
void blur_file(const pgm_input& input, const all_arguments& arguments) {
  const pgm_output<Pixel> output{arguments.files[1], input};
  input.check_rows(0, input.rows());
  if (!input.note().empty()) say(input.note().c_str());
  const auto tiles = tiles_for({input.rows(), input.columns()}, sizeof(Pixel), arguments);
  blur<Pixel>({input.pixels<Pixel>(), output.pixels()}, tiles, arguments);
  output.commit();
}

template <class Pixel>
void blur_test_image(const all_arguments& arguments) {
  const auto tiles =
      tiles_for(arguments.size.value_or(coordinates<2>{16384, 16384}), sizeof(Pixel), arguments);
  const auto input = make_test_image(tiles.extents(), sizeof(Pixel));
  std::vector<std::uint8_t> output(input.size());
  blur<Pixel>({as_pixels<Pixel>(std::span{input}), as_pixels<Pixel>(std::span{output})}, tiles,
              arguments);
  if (const std::size_t wrong =
          count_wrong_pixels<Pixel>(input, output, tiles.extents(), arguments.edges)) {
    throw std::runtime_error{std::to_string(wrong) + " pixels are wrong"};
  }
  std::puts("verified every pixel");
}

int fail(const char* message, int status) {
  say(message);
  return status;
}

}  // namespace

int main(int count, char** words) try {
  all_arguments arguments;
  if (!arguments.parse(count, words)) return 0;
  if (arguments.files.empty()) {
    const bool wide = arguments.pixel_bytes == 2U;
    (wide ? blur_test_image<wide_pixel> : blur_test_image<std::uint8_t>)(arguments);
  } else {
    const pgm_input input{arguments.files[0]};
    (input.pixel_bytes() == 2 ? blur_file<wide_pixel> : blur_file<std::uint8_t>)(input, arguments);
  }
} catch (const cannot_open& failure) {
  return fail(failure.what(), 4);
} catch (const out_of_memory& failure) {
  return fail(failure.what(), 1);
} catch (const std::bad_alloc&) {
  return fail("out of memory; choose a smaller --size, --tile or --slots", 1);
} catch (const std::exception& failure) {
  return fail(failure.what(), 1);
}
