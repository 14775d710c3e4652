#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <seam/io/array_box.hpp>
#include <seam/io/safetensors/detail/checkpoint_folder.hpp>
#include <seam/io/safetensors/detail/safetensors_header.hpp>
#include <seam/transfer/copy_batch.hpp>

namespace seam {

/// The settings of `checkpoint_writer::save`.
struct save_options {
  /// Every file gets it as its `__metadata__`.
  std::map<std::string, std::string> metadata{};
  /// With it, the path is a folder, and a shard has at most this many bytes of tensors, or just one
  /// tensor. A checkpoint of one shard is `model.safetensors`, and has no index.
  std::optional<std::size_t> max_shard_bytes{};
  /// Whether to wait until all is on the disk. Only then does a checkpoint, old or new, survive a
  /// power cut during the save or soon after it.
  bool sync = false;
  /// Called on the saving thread once all is written, just before the new checkpoint takes the old
  /// one's place. It cancels the save by throwing.
  std::function<void()> before_commit{};
};

namespace detail {

/// An end whose owner has been taken care of, to be given to any number of copies.
template <class T, transfer_end End>
struct kept_end {
  using element_type = const T;
  static constexpr bool is_derived_end = true;

  [[nodiscard]] std::size_t size() const noexcept { return end.shape.bytes() / sizeof(T); }
  [[nodiscard]] const End& internal() const noexcept { return end; }

  End end;
};

}  // namespace detail

/// Collects tensors, wherever they lie, and saves them as safetensors. They pass through a bounded
/// amount of host memory, and the shards are written side by side.
class checkpoint_writer {
 public:
  /// Adds `source`, which is any end of a copy, as a tensor of that type and shape. It is kept as
  /// `copy_batch::add` keeps it, and read by `save`.
  /// @throws std::invalid_argument if the name is taken or is not UTF-8, or if `source` has another
  /// number of bytes than the type and the shape need.
  template <copy_end From>
  void add(const std::string& name, tensor_type type, const std::vector<std::size_t>& shape,
           From&& source, source_site where = source_site::here()) {
    using element = std::remove_const_t<detail::operand_element_t<From>>;
    const std::size_t bytes = std::size(source) * sizeof(element);
    check(name, type, shape, bytes);
    entry added{{name, type, shape, 0, bytes}};
    if (bytes != 0) {
      auto end = detail::lasting_end_of(std::forward<From>(source));
      added.write = [from = detail::kept_end<element, decltype(end)>{std::move(end)}, where](
                        copy_batch& batch, const file_array<std::byte>& place) {
        const detail::host_part to{detail::lasting_end_of(place).side,
                                   {from.size(), sizeof(element)}};
        batch.add(from, detail::internals::make<array_box<element>>(to), where);
      };
    }
    entries_.push_back(std::move(added));
    names_.insert(name);
  }

  /// The same for a source of `bool`, integers, `float`, `double` or `std::complex<float>`, whose
  /// type need not be given.
  template <copy_end From>
    requires detail::has_tensor_type<detail::operand_element_t<From>>
  void add(const std::string& name, const std::vector<std::size_t>& shape, From&& source,
           source_site where = source_site::here()) {
    add(name, detail::own_tensor_type<detail::operand_element_t<From>>, shape,
        std::forward<From>(source), where);
  }

  /// Adds a tensor that exists only while it is saved, so that several never take memory at once.
  /// `save` calls `fill` on the calling thread, with the tensor's bytes in the new file, and `fill`
  /// copies to all of them before it returns.
  /// @throws std::invalid_argument as `add` does.
  void add_lazily(const std::string& name, tensor_type type, const std::vector<std::size_t>& shape,
                  std::function<void(const file_array<std::byte>&)> fill) {
    const std::size_t bytes = detail::tensor_bytes(type, shape).value_or(0);
    check(name, type, shape, bytes);
    entries_.push_back({{name, type, shape, 0, bytes}, {}, std::move(fill)});
    names_.insert(name);
  }

  /// Writes the checkpoint, and returns the paths of its files of tensors. It takes the place of
  /// an old one only once it is complete, so after a failure or a kill one of the two is whole. The
  /// disk needs room for both. In a folder, the old shards are then removed.
  /// @throws file_error, error; what `copy` throws.
  /// @throws std::invalid_argument if the metadata is not UTF-8, or `max_shard_bytes` is 0.
  std::vector<std::string> save(const std::string& path, const save_options& options = {}) const {
    const std::vector<shard> shards = plan(options);
    if (!options.max_shard_bytes) {
      const auto files = write(shards, [&](std::size_t) { return path; }, true);
      if (options.sync) files.front().sync();
      if (options.before_commit) options.before_commit();
      files.front().close();
      return {path};
    }
    detail::checkpoint_folder folder{path, shards.size(), options.sync};
    const auto files = write(shards, [&](std::size_t i) { return folder.path_of_shard(i); }, false);
    folder.publish_shards(files);
    if (options.before_commit) options.before_commit();
    std::vector<std::string> saved =
        folder.commit([&](const auto& names) { return index_of(shards, names); });
    for (std::string& each : saved) each = std::filesystem::path{path} / each;
    return saved;
  }

 private:
  struct entry {
    detail::header_entry tensor;
    // One of these two is set, unless the tensor is empty.
    std::function<void(copy_batch&, const file_array<std::byte>&)> write{};
    std::function<void(const file_array<std::byte>&)> fill{};
  };

  struct shard {
    std::vector<const entry*> entries;  // In the order of their data.
    std::size_t bytes = 0;
    std::string header;
  };

  void check(const std::string& name, tensor_type type, std::span<const std::size_t> shape,
             std::size_t bytes) const {
    if (name == detail::metadata_key || names_.contains(name)) {
      throw std::invalid_argument{"the name " + detail::in_quotes(name) +
                                  " is taken; give the tensor another"};
    }
    if (type == tensor_type::f4_pair && shape.empty()) {
      throw std::invalid_argument{"the pair of 4-bit values " + detail::in_quotes(name) +
                                  " cannot be saved as a scalar; give it an axis"};
    }
    static_cast<void>(detail::json_string(name));
    detail::check_tensor_bytes(name, type, shape, bytes);
  }

  /// Fills the shards in the order of `add`. Within one, the largest elements come first, so that
  /// every tensor is aligned.
  [[nodiscard]] std::vector<shard> plan(const save_options& options) const {
    const std::size_t most = options.max_shard_bytes.value_or(detail::max_bytes);
    if (most == 0) throw std::invalid_argument{"the size of a shard must be at least 1 byte"};
    std::vector<shard> shards(1);
    for (const entry& each : entries_) {
      const std::size_t bytes = each.tensor.bytes;
      const std::size_t joined = detail::checked_sum(shards.back().bytes, bytes);
      if (joined > most && joined != bytes && bytes != 0) shards.emplace_back();
      shards.back().entries.push_back(&each);
      shards.back().bytes += bytes;
    }
    for (shard& each : shards) {
      std::ranges::sort(each.entries, [](const entry* a, const entry* b) {
        return std::tie(b->tensor.type, a->tensor.name) < std::tie(a->tensor.type, b->tensor.name);
      });
      detail::safetensors_header header{{}, options.metadata};
      std::size_t offset = 0;
      for (const entry* member : each.entries) {
        header.tensors.emplace_back(member->tensor).offset = offset;
        offset += member->tensor.bytes;
      }
      each.header = detail::make_safetensors_header(header);
    }
    return shards;
  }

  /// Creates and fills the files, which have no names until they are closed. If an exception ends
  /// them first, they are dropped.
  static std::vector<file_array<std::byte>> write(
      std::span<const shard> shards, const std::function<std::string(std::size_t)>& path_of,
      bool replace) {
    struct placed {
      std::size_t offset;
      std::size_t file;
      const entry* what;
    };
    std::vector<file_array<std::byte>> files;
    std::vector<placed> order;
    for (const shard& each : shards) {
      std::size_t offset = 0;
      for (const entry* member : each.entries) {
        if (member->tensor.bytes != 0) order.push_back({offset, files.size(), member});
        offset += member->tensor.bytes;
      }
      files.push_back(file_array<std::byte>::create(
          path_of(files.size()), each.bytes, {.offset = each.header.size(), .replace = replace}));
      seam::copy(std::as_bytes(std::span{each.header}), files.back().header());
    }
    // A file takes one writer at a time, and copies start in order. So they go round the files.
    std::ranges::sort(order, {},
                      [](const placed& each) { return std::pair{each.offset, each.file}; });
    copy_batch batch;
    for (const auto& [offset, file, what] : order) {
      if (what->write) what->write(batch, files[file].slice(offset, what->tensor.bytes));
    }
    seam::copy(batch);
    for (const auto& [offset, file, what] : order) {
      if (!what->write) what->fill(files[file].slice(offset, what->tensor.bytes));
    }
    return files;
  }

  static std::string index_of(std::span<const shard> shards, std::span<const std::string> names) {
    std::map<std::string, std::string> files;
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < shards.size(); ++i) {
      for (const entry* each : shards[i].entries) files.emplace(each->tensor.name, names[i]);
      bytes += shards[i].bytes;
    }
    return detail::make_safetensors_index(files, bytes);
  }

  std::vector<entry> entries_;
  std::set<std::string> names_;
};

}  // namespace seam
