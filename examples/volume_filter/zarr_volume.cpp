#include "volume_filter/zarr_volume.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace seam::examples {
namespace {

using nlohmann::json;
using open_stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] void fail_on(const std::string& path) {
  throw std::system_error{errno, std::generic_category(), "'" + path + "'"};
}

/// Nothing if there is no such file.
std::optional<std::vector<std::byte>> read_file(const std::string& path) {
  const open_stream file{std::fopen(path.c_str(), "rb"), std::fclose};
  if (!file && errno == ENOENT) return std::nullopt;
  if (!file) fail_on(path);
  std::vector<std::byte> bytes(std::filesystem::file_size(path));
  if (!bytes.empty()) bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (std::ferror(file.get()) != 0) fail_on(path);
  return bytes;
}

void write_file(const std::filesystem::path& path, std::span<const std::byte> bytes) {
  std::filesystem::create_directories(path.parent_path());
  open_stream file{std::fopen(path.c_str(), "wb"), std::fclose};
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fclose(file.release()) != 0) {
    fail_on(path);
  }
}

std::string key_of(const coordinates<3>& index, const std::string& separator) {
  return std::to_string(index[0]) + separator + std::to_string(index[1]) + separator +
         std::to_string(index[2]);
}

/// The `name` or the `configuration` of an extension, which may be given by its name alone.
std::string name_of(const json& extension) {
  return (extension.is_string() ? extension : extension.at("name")).get<std::string>();
}

json settings_of(const json& extension) {
  return extension.is_string() ? json::object() : extension.value("configuration", json::object());
}

}  // namespace

/// Sets a reader's members from the array's description.
struct zarr_reader::metadata {
  zarr_reader& to;
  const json& from;

  [[noreturn]] void refuse(const std::string& what) const {
    throw std::runtime_error{"'" + to.folder_ + "' has " + what +
                             ", which is not read; save it with zarr's default settings"};
  }

  [[nodiscard]] coordinates<3> triple(const json& list) const {
    if (list.size() != 3 || !std::all_of(list.begin(), list.end(), [](const json& each) {
          return each.is_number_unsigned();
        })) {
      throw std::runtime_error{"'" + to.folder_ + "' has the shape " + list.dump() +
                               "; name an array of rank 3"};
    }
    return {list.at(0).get<std::size_t>(), list.at(1).get<std::size_t>(),
            list.at(2).get<std::size_t>()};
  }

  void add_codec(const std::string& name) const {
    const std::pair<const char*, codec> known[] = {{"zstd", codec::zstd},
                                                   {"blosc", codec::blosc},
                                                   {"gzip", codec::gzip},
                                                   {"zlib", codec::zlib}};
    for (const auto& [its_name, method] : known) {
      if (name != its_name || to.codec_ != codec::none) continue;
      to.codec_ = method;
      return;
    }
    refuse("the codec " + name);
  }

  void read_version_2() const {
    to.layout_.chunk = triple(from.at("chunks"));
    const json& dtype = from.at("dtype");
    to.layout_.type =
        parse_sample_type(dtype.is_string() ? dtype.get<std::string>() : dtype.dump(), to.folder_);
    to.separator_ = from.value("dimension_separator", ".");
    if (from.at("order") != "C") refuse("chunks in Fortran order");
    if (const json filters = from.value("filters", json{}); !filters.empty()) {
      refuse("the filter " + filters.at(0).at("id").get<std::string>());
    }
    if (const json& method = from.at("compressor"); !method.is_null()) add_codec(method.at("id"));
  }

  void read_version_3() const {
    const json& grid = from.at("chunk_grid");
    if (name_of(grid) != "regular") refuse("the chunk grid " + name_of(grid));
    to.layout_.chunk = triple(settings_of(grid).at("chunk_shape"));
    const json& keys = from.at("chunk_key_encoding");
    const bool old_keys = name_of(keys) == "v2";
    if (!old_keys && name_of(keys) != "default") refuse("the chunk keys " + name_of(keys));
    to.separator_ = settings_of(keys).value("separator", old_keys ? "." : "/");
    to.prefix_ = old_keys ? "" : 'c' + to.separator_;
    for (const json& each : from.value("storage_transformers", json::array())) {
      refuse("the storage transformer " + name_of(each));
    }
    std::string dtype = name_of(from.at("data_type"));
    for (const std::string kind : {"uint", "int", "float"}) {
      for (const int bytes : {1, 2, 4, 8}) {
        if (dtype == kind + std::to_string(8 * bytes)) dtype = kind[0] + std::to_string(bytes);
      }
    }
    bool big = false;
    for (const json& each : from.at("codecs")) {
      if (name_of(each) != "bytes") add_codec(name_of(each));
      big = big || settings_of(each).value("endian", "little") == "big";
    }
    to.layout_.type = parse_sample_type((big ? '>' : '<') + dtype, to.folder_);
  }

  void read_fill_value() const {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const sample_type& type = to.layout_.type;
    json fill = from.at("fill_value");
    if (fill.is_null()) fill = 0;
    if (fill == "NaN") fill = std::numeric_limits<double>::quiet_NaN();
    if (fill == "Infinity" || fill == "-Infinity") fill = fill == "Infinity" ? infinity : -infinity;
    if (type.kind == 'f' ? !fill.is_number() : !fill.is_number_integer()) {
      refuse("the fill value " + fill.dump());
    }
    const std::uint64_t bits = type.kind != 'f'  ? fill.get<std::uint64_t>()
                               : type.bytes == 4 ? std::bit_cast<std::uint32_t>(fill.get<float>())
                                                 : std::bit_cast<std::uint64_t>(fill.get<double>());
    for (std::size_t i = 0; i < type.bytes; ++i) {
      to.fill_.push_back(static_cast<std::byte>(bits >> 8 * i));
    }
    if (dtype_of(type)[0] == '>') swap_bytes(to.fill_, type.bytes);
  }
};

zarr_reader::zarr_reader(std::string folder) : folder_{std::move(folder)} {
  auto text = read_file(folder_ + "/zarr.json");
  version_ = text ? 3 : 2;
  if (!text) text = read_file(folder_ + "/.zarray");
  try {
    const json description = text ? json::parse(*text) : json::object();
    if (!description.contains("shape")) {
      throw std::runtime_error{"'" + folder_ +
                               "' is no Zarr array; in a group, name an array's own folder"};
    }
    const metadata reading{*this, description};
    layout_.extents = reading.triple(description.at("shape"));
    version_ == 2 ? reading.read_version_2() : reading.read_version_3();
    if (separator_ != "." && separator_ != "/") reading.refuse("the separator " + separator_);
    reading.read_fill_value();
  } catch (const json::exception& failure) {
    throw std::runtime_error{"the metadata of '" + folder_ + "' is damaged: " + failure.what()};
  }
}

void zarr_reader::read_chunk(const coordinates<3>& index, std::span<std::byte> whole) const {
  const auto packed = read_file(folder_ + '/' + prefix_ + key_of(index, separator_));
  if (packed) return decode(codec_, *packed, whole);
  std::ranges::copy(fill_, whole.begin());
  for (std::size_t done = fill_.size(); done < whole.size(); done *= 2) {
    std::copy_n(whole.data(), std::min(done, whole.size() - done), whole.data() + done);
  }
}

zarr_writer::zarr_writer(std::string folder, int version, const volume_layout& layout)
    : folder_{std::move(folder)}, version_{version}, layout_{layout} {
  const auto list = [](const coordinates<3>& each) { return json{each[0], each[1], each[2]}; };
  const auto extension = [](const char* name, const char* setting, const json& value) {
    return json{{"name", name}, {"configuration", {{setting, value}}}};
  };
  const std::string dtype = dtype_of(layout.type);
  json all{{"zarr_format", version}, {"shape", list(layout.extents)}, {"fill_value", 0}};
  if (version == 2) {
    all["chunks"] = list(layout.chunk);
    all["dtype"] = dtype;
    all["order"] = "C";
    all["filters"] = nullptr;
    all["compressor"] = {{"id", "zstd"}, {"level", 1}};
  } else {
    all["node_type"] = "array";
    all["data_type"] = layout.type.kind == 'f' ? "float32" : "uint16";
    all["chunk_grid"] = extension("regular", "chunk_shape", list(layout.chunk));
    all["chunk_key_encoding"] = extension("default", "separator", "/");
    all["codecs"] = {extension("bytes", "endian", dtype[0] == '<' ? "little" : "big"),
                     extension("zstd", "level", 1)};
    all["codecs"][1]["configuration"]["checksum"] = false;
  }
  const std::string text = all.dump(2);
  write_file(folder_ + (version == 2 ? "/.zarray" : "/zarr.json"), std::as_bytes(std::span{text}));
}

void zarr_writer::write_chunk(const coordinates<3>& index, std::span<const std::byte> whole) const {
  write_file(folder_ + (version_ == 2 ? '/' + key_of(index, ".") : "/c/" + key_of(index, "/")),
             encode_zstd(whole));
}

}  // namespace seam::examples
