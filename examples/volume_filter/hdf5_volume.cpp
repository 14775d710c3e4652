#include "volume_filter/hdf5_volume.hpp"

#include "volume_filter/codecs.hpp"

#include <hdf5.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <stdexcept>
#include <vector>

namespace seam::examples {
namespace {

using triple = std::array<hsize_t, 3>;

/// Takes the library for this thread, and has it keep its errors for `check`.
std::unique_lock<std::recursive_mutex> lock_library() {
  static std::recursive_mutex mutex;
  std::unique_lock lock{mutex};
  // Its own clean-up at exit crashes on a file whose closing has failed.
  [[maybe_unused]] static const herr_t once = H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return lock;
}

template <class Result>
Result check(Result result, const std::string& what) {
  if (result >= 0) return result;
  std::string cause;
  const auto innermost = [](unsigned depth, const H5E_error2_t* entry, void* text) -> herr_t {
    if (depth == 0 && entry->desc != nullptr) *static_cast<std::string*>(text) = entry->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, innermost, &cause);
  std::erase(cause, '\n');
  throw std::runtime_error{"libhdf5 cannot " + what + ": " + cause};
}

triple as_triple(const coordinates<3>& values) { return {values[0], values[1], values[2]}; }

triple corner_of(const coordinates<3>& index, const coordinates<3>& chunk) {
  return {index[0] * chunk[0], index[1] * chunk[1], index[2] * chunk[2]};
}

std::string only_volume(hid_t file, const std::string& path) {
  std::vector<std::string> names;
  const auto visit = [](hid_t group, const char* name, const H5L_info_t* link, void* found) {
    const hdf5_id dataset{link->type == H5L_TYPE_HARD ? H5Dopen2(group, name, H5P_DEFAULT) : -1};
    if (dataset >= 0 && H5Sget_simple_extent_ndims(hdf5_id{H5Dget_space(dataset)}) == 3) {
      static_cast<std::vector<std::string>*>(found)->emplace_back(name);
    }
    return herr_t{0};
  };
  check(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, visit, &names), "list '" + path + "'");
  if (names.size() == 1) return names[0];
  if (names.empty()) throw std::runtime_error{"'" + path + "' has no dataset of rank 3"};
  throw std::runtime_error{"'" + path + "' has " + std::to_string(names.size()) +
                           " datasets of rank 3, such as " + names[0] + " and " + names[1] +
                           "; name one with --dataset"};
}

sample_type type_of(hid_t type, const std::string& path) {
  const std::pair<hid_t, const char*> known[] = {
      {H5T_STD_U8LE, "u1"},   {H5T_STD_U16LE, "u2"}, {H5T_STD_U32LE, "u4"}, {H5T_STD_U64LE, "u8"},
      {H5T_STD_I8LE, "i1"},   {H5T_STD_I16LE, "i2"}, {H5T_STD_I32LE, "i4"}, {H5T_STD_I64LE, "i8"},
      {H5T_IEEE_F32LE, "f4"}, {H5T_IEEE_F64LE, "f8"}};
  const hdf5_id little{H5Tcopy(type)};
  H5Tset_order(little, H5T_ORDER_LE);
  for (const auto& [id, name] : known) {
    if (H5Tequal(little, id) <= 0) continue;
    const std::string order = H5Tget_order(type) == H5T_ORDER_BE ? ">" : "<";
    return parse_sample_type(order + name, path);
  }
  const char* const kind = H5Tget_class(type) == H5T_FLOAT ? "float" : "non-standard type";
  throw std::runtime_error{"'" + path + "' holds a " + kind + " of " +
                           std::to_string(H5Tget_size(type)) +
                           " bytes; save it as integers, float32 or float64"};
}

}  // namespace

hdf5_id::~hdf5_id() {
  const auto lock = lock_library();
  if (id_ >= 0) H5Idec_ref(id_);
}

hdf5_reader::hdf5_reader(const std::string& path, std::string name) : name_{std::move(name)} {
  const auto lock = lock_library();
  file_ = hdf5_id{check(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT), "open '" + path + "'")};
  if (name_.empty()) name_ = only_volume(file_, path);
  const std::string what = "open the dataset " + name_ + " of '" + path + "'";
  dataset_ = hdf5_id{check(H5Dopen2(file_, name_.c_str(), H5P_DEFAULT), what)};
  const hdf5_id space{check(H5Dget_space(dataset_), what)};
  if (const int rank = H5Sget_simple_extent_ndims(space); rank != 3) {
    throw std::runtime_error{"the dataset " + name_ + " of '" + path + "' has rank " +
                             std::to_string(rank) + "; name one of rank 3"};
  }
  triple extents{};
  check(H5Sget_simple_extent_dims(space, extents.data(), nullptr), what);
  type_ = hdf5_id{check(H5Dget_type(dataset_), what)};
  layout_.type = type_of(type_, path);

  // A contiguous dataset is read in bands of whole rows.
  const hsize_t columns = std::max<hsize_t>(extents[2], 1);
  triple chunk{1, std::max<hsize_t>(std::min((1U << 18U) / columns, extents[1]), 1), columns};
  const hdf5_id properties{check(H5Dget_create_plist(dataset_), what)};
  if (H5Pget_layout(properties) == H5D_CHUNKED) {
    unsigned plain_edges = 0;
    check(H5Pget_chunk(properties, 3, chunk.data()), what);
    check(H5Pget_chunk_opts(properties, &plain_edges), what);
    raw_chunks_ = plain_edges == 0;
    find_filters(properties, path);
  }
  layout_.extents = {extents[0], extents[1], extents[2]};
  layout_.chunk = {chunk[0], chunk[1], chunk[2]};
}

void hdf5_reader::find_filters(const hdf5_id& properties, const std::string& path) {
  const auto count = static_cast<unsigned>(check(H5Pget_nfilters(properties), "list the filters"));
  for (unsigned i = 0; i < count; ++i) {
    std::array<char, 128> name{};
    const H5Z_filter_t filter = H5Pget_filter2(properties, i, nullptr, nullptr, nullptr,
                                               name.size() - 1, name.data(), nullptr);
    if (filter == H5Z_FILTER_SHUFFLE && i == 0) {
      shuffle_ = 1U << i;
    } else if (filter == H5Z_FILTER_DEFLATE && gzip_ == 0) {
      gzip_ = 1U << i;
    } else {
      throw std::runtime_error{"'" + path + "' uses the filter " + name.data() + " (number " +
                               std::to_string(filter) +
                               "); only shuffle followed by gzip is read, so save it with those"};
    }
  }
}

void hdf5_reader::read_chunk(const coordinates<3>& index, std::span<std::byte> whole) const {
  std::vector<std::byte> packed;
  std::uint32_t skipped = 0;  // The filters that this chunk did not pass through.
  {
    const auto lock = lock_library();
    const triple corner = corner_of(index, layout_.chunk);
    hsize_t bytes = 0;
    // For a chunk that was never written, the library gives the fill value.
    if (!raw_chunks_ || (shuffle_ | gzip_) == 0 ||
        H5Dget_chunk_storage_size(dataset_, corner.data(), &bytes) < 0 || bytes == 0) {
      return read_by_library(index, whole);
    }
    packed.resize(bytes);
    check(H5Dread_chunk(dataset_, H5P_DEFAULT, corner.data(), &skipped, packed.data()), "read it");
  }
  const codec method = (gzip_ & ~skipped) != 0 ? codec::zlib : codec::none;
  if ((shuffle_ & ~skipped) == 0) return decode(method, packed, whole);
  std::vector<std::byte> shuffled(whole.size());
  decode(method, packed, shuffled);
  unshuffle(shuffled, whole.data(), layout_.type.bytes);
}

void hdf5_reader::read_by_library(const coordinates<3>& index, std::span<std::byte> whole) const {
  const triple corner = corner_of(index, layout_.chunk);
  const triple zero{};
  triple part = as_triple(layout_.chunk);
  const hdf5_id to{check(H5Screate_simple(3, part.data(), nullptr), "read it")};
  const hdf5_id from{check(H5Dget_space(dataset_), "read it")};
  for (std::size_t d = 0; d < 3; ++d) part[d] = std::min(part[d], layout_.extents[d] - corner[d]);
  check(H5Sselect_hyperslab(to, H5S_SELECT_SET, zero.data(), nullptr, part.data(), nullptr),
        "read it");
  check(H5Sselect_hyperslab(from, H5S_SELECT_SET, corner.data(), nullptr, part.data(), nullptr),
        "read it");
  std::ranges::fill(whole, std::byte{0});  // A dataset may have no fill value.
  check(H5Dread(dataset_, type_, to, from, H5P_DEFAULT, whole.data()), "read it");
}

hdf5_writer::hdf5_writer(const std::string& path, const std::string& name,
                         const volume_layout& layout)
    : layout_{layout} {
  const auto lock = lock_library();
  const std::string what = "create the output's dataset " + name;
  file_ = hdf5_id{check(H5Fcreate(path.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT), what)};
  const hdf5_id space{check(H5Screate_simple(3, as_triple(layout.extents).data(), nullptr), what)};
  const hdf5_id link{check(H5Pcreate(H5P_LINK_CREATE), what)};
  const hdf5_id properties{check(H5Pcreate(H5P_DATASET_CREATE), what)};
  check(H5Pset_create_intermediate_group(link, 1), what);
  check(H5Pset_chunk(properties, 3, as_triple(layout.chunk).data()), what);
  check(H5Pset_shuffle(properties), what);
  check(H5Pset_deflate(properties, 1), what);
  const hid_t type = layout.type.kind == 'f' ? H5T_NATIVE_FLOAT : H5T_NATIVE_UINT16;
  dataset_ = hdf5_id{
      check(H5Dcreate2(file_, name.c_str(), type, space, link, properties, H5P_DEFAULT), what)};
}

void hdf5_writer::write_chunk(const coordinates<3>& index, std::span<const std::byte> whole) const {
  std::vector<std::byte> shuffled(whole.size());
  shuffle(whole, shuffled.data(), layout_.type.bytes);
  const std::vector<std::byte> packed = encode_zlib(shuffled);
  const auto lock = lock_library();
  check(H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, corner_of(index, layout_.chunk).data(),
                       packed.size(), packed.data()),
        "write it");
}

void hdf5_writer::close() {
  const auto lock = lock_library();
  check(H5Dclose(dataset_.release()), "finish the output");
  check(H5Fclose(file_.release()), "finish the output");
}

}  // namespace seam::examples
