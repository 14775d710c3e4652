// Applies a Gaussian filter to a volume in a .npy, an HDF5 file or a Zarr array, in bounded memory.
// The tile loop is in gaussian.hpp, and stores.hpp makes chunk stores of the two chunked formats.
#include "volume_filter/arguments.hpp"
#include "volume_filter/hdf5_volume.hpp"
#include "volume_filter/job.hpp"
#include "volume_filter/output_draft.hpp"
#include "volume_filter/stores.hpp"
#include "volume_filter/zarr_volume.hpp"

#include <algorithm>
#include <cctype>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <new>
#include <stdexcept>
#include <string>

namespace {
using namespace seam;
using namespace seam::examples;

enum class format { npy, hdf5, zarr };

format format_of(const std::string& path) {
  std::string ending = std::filesystem::path{path}.extension();
  for (char& c : ending) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (ending == ".npy") return format::npy;
  for (const char* const each : {".h5", ".hdf5", ".hdf", ".he5", ".nxs"}) {
    if (ending == each) return format::hdf5;
  }
  if (ending == ".zarr" || std::filesystem::is_directory(path)) return format::zarr;
  throw std::invalid_argument{"the format of '" + path +
                              "' is unknown; end it in .npy, .h5 or .zarr"};
}

/// What the output takes over from the input.
struct inherited {
  coordinates<3> chunk{64, 64, 64};
  std::string dataset = "data";
  int zarr_version = 3;
};

/// Whole chunks unless those are large. Long rows suit files, and give the threads many chunks to
/// decode at once.
coordinates<3> default_tile(const coordinates<3>& extents, const coordinates<3>& chunk) {
  const auto about = [&](std::size_t d, std::size_t wanted) {
    if (extents[d] <= wanted) return extents[d];
    return chunk[d] > 2 * wanted ? wanted : std::max<std::size_t>(wanted / chunk[d], 1) * chunk[d];
  };
  const std::size_t planes = about(0, 64);
  const std::size_t columns = about(2, 2048);
  return {planes, about(1, (std::size_t{8} << 20U) / (planes * columns)), columns};
}

pipeline_control control;

template <class T>
void filter(const tile_input<T, 3>& input, const tile_output<T, 3>& output,
            const volume_arguments& arguments) {
  pipeline_report report;
  job work{
      volume_pair<T>{input, output}, arguments.sigma, {.control = &control, .report = &report}};
  run_on(work, arguments.backend);
  if (control.stop_requested()) throw std::runtime_error{"interrupted; nothing was saved"};
  const coordinates<3> all = output.tiles().extents();
  const coordinates<3> tile = output.tiles().tile_extents();
  std::printf("volume   %zux%zux%zu %s, in %zu tiles of %zux%zux%zu\n", all[0], all[1], all[2],
              sizeof(T) == 2 ? "uint16" : "float32", output.tiles().count(), tile[0], tile[1],
              tile[2]);
  std::printf("speed    %.3g GB/s each way, %.3f s\n\n%s\n",
              static_cast<double>(report.bytes_out) / report.seconds() / 1e9, report.seconds(),
              to_string(report).c_str());
}

template <class T, class Writer>
void filter_into(const Writer& writer, const tile_input<T, 3>& input, const tiling<3>& tiles,
                 const volume_arguments& arguments) {
  const writing_store<T, Writer> store{writer};
  const chunked_array output{store};
  filter<T>(input, {output, tiles}, arguments);
  output.flush();
}

template <class T>
void write_output(const tile_input<T, 3>& input, const tiling<3>& tiles, const inherited& from,
                  const volume_arguments& arguments) {
  const format kind = format_of(arguments.output);
  if (kind == format::npy) {
    if (!arguments.replace && std::filesystem::exists(arguments.output)) {
      throw std::runtime_error{"'" + arguments.output + "' exists; remove it, or give --replace"};
    }
    const auto output =
        create_npy<T>(arguments.output, tiles.extents(), {.replace = arguments.replace});
    filter<T>(input, {output, tiles}, arguments);
    return output.close();
  }
  volume_layout layout{tiles.extents(), from.chunk, {sizeof(T) == 2 ? 'u' : 'f', sizeof(T)}};
  for (std::size_t d = 0; d < 3; ++d) layout.chunk[d] = std::min(from.chunk[d], layout.extents[d]);
  output_draft draft{arguments.output, kind == format::zarr, arguments.replace};
  if (kind == format::zarr) {
    filter_into(zarr_writer{draft.path(), from.zarr_version, layout}, input, tiles, arguments);
  } else {
    hdf5_writer writer{draft.path(), arguments.dataset.empty() ? from.dataset : arguments.dataset,
                       layout};
    filter_into(writer, input, tiles, arguments);
    writer.close();
  }
  draft.publish();
}

template <class T, class Source>
void filter_from(const Source& source, const coordinates<3>& extents, const inherited& from,
                 const volume_arguments& arguments) {
  if (source.size() == 0) throw std::runtime_error{"'" + arguments.input + "' has no voxels"};
  const tiling<3> tiles{extents, arguments.tile.value_or(default_tile(extents, from.chunk))};
  write_output<T>({source, tiles.with_halo(halo_of(arguments.sigma), arguments.edge)}, tiles, from,
                  arguments);
}

template <class T, class Reader>
void read_chunks_as(const Reader& reader, const inherited& from,
                    const volume_arguments& arguments) {
  const reading_store<T, Reader> store{reader};
  const chunked_array input{store, {.cache_bytes = arguments.cache_mib << 20U}};
  filter_from<T>(input, input.extents(), from, arguments);
  const chunk_statistics used = input.stats();
  std::printf("chunks   %zu decoded, %zu of them again, in a cache of %zu MiB\n", used.reads,
              used.repeated_reads, used.peak_bytes >> 20U);
}

template <class Reader>
void read_chunks(const Reader& reader, const inherited& from, const volume_arguments& arguments) {
  const sample_type type = reader.layout().type;
  if (type.kind == 'u' && type.bytes == 2 && !arguments.as_float) {
    return read_chunks_as<std::uint16_t>(reader, from, arguments);
  }
  read_chunks_as<float>(reader, from, arguments);
}

/// Opens the file as `Stored`, which holds its values exactly.
template <class T, class Stored = T>
void read_npy_as(const volume_arguments& arguments) {
  const auto input = open_npy<const Stored, 3>(arguments.input);
  if constexpr (std::is_same_v<T, Stored>) {
    filter_from<T>(input, input.extents(), {}, arguments);
  } else {
    filter_from<T>(converted<T>(input), input.extents(), {}, arguments);
  }
}

void read_npy(const volume_arguments& arguments) {
  const npy_info info = inspect_npy(arguments.input);
  const sample_type type = parse_sample_type(info.dtype, arguments.input);
  const std::string bare = dtype_of(type).substr(1);
  if (bare == "u2" && !arguments.as_float) return read_npy_as<std::uint16_t>(arguments);
  if (bare == "f4" || type.bytes <= 2) return read_npy_as<float>(arguments);
  if (bare == "i8") return read_npy_as<float, std::int64_t>(arguments);
  if (bare == "u8") return read_npy_as<float, std::uint64_t>(arguments);
  read_npy_as<float, double>(arguments);
}

void read_input(const volume_arguments& arguments) {
  const format kind = format_of(arguments.input);
  if (kind == format::npy) return read_npy(arguments);
  if (kind == format::zarr) {
    const zarr_reader reader{arguments.input};
    return read_chunks(reader, {.chunk = reader.layout().chunk, .zarr_version = reader.version()},
                       arguments);
  }
  const hdf5_reader reader{arguments.input, arguments.dataset};
  read_chunks(reader, {.chunk = reader.layout().chunk, .dataset = reader.name()}, arguments);
}

int fail(const char* message, int status) {
  std::fprintf(stderr, "volume_filter: %s\n", message);
  return status;
}

}  // namespace

int main(int count, char** words) try {
  volume_arguments arguments;
  if (!arguments.parse(count, words)) return 0;
  if (std::error_code absent;
      std::filesystem::equivalent(arguments.input, arguments.output, absent)) {
    throw std::invalid_argument{"the output would replace the input; name another"};
  }
  // The run then ends by itself, and removes its unfinished output.
  for (const int each : {SIGINT, SIGTERM}) std::signal(each, [](int) { control.request_stop(); });
  std::signal(SIGXFSZ, SIG_IGN);
  read_input(arguments);
} catch (const cannot_open& failure) {
  return fail(failure.what(), 4);
} catch (const out_of_memory& failure) {
  return fail(failure.what(), 1);
} catch (const std::bad_alloc&) {
  return fail("out of memory; choose a smaller --tile or --cache", 1);
} catch (const std::exception& failure) {
  return fail(failure.what(), 1);
}
