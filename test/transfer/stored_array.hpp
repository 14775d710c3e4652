#pragma once

#include <cstddef>
#include <cstring>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <seam/seam.hpp>

#include "support/temporary_folder.hpp"
#include "transfer/erased_end.hpp"
#include "transfer/memory_source.hpp"
#include "transfer/place.hpp"

namespace seam::test::transfers {

struct flip_bits {
  int operator()(int value) const { return ~value; }
};

/// One array in any `holder`. It turns a `place` into the object that `copy` takes.
template <backend B>
struct stored_array {
  stored_array(holder kind, const std::vector<int>& values, const B& policy) : of{kind} {
    switch (of) {
      case holder::vector:
        plain = values;
        break;
      case holder::container:
        container.emplace(values.size(), policy);
        std::memcpy(container->data(), values.data(), std::span{values}.size_bytes());
        break;
      case holder::buffer:
      case holder::other_buffer:
        on_device.emplace(from_range, values, policy);
        break;
      case holder::host_buffer:
        on_host.emplace(from_range, values, host{});
        break;
      case holder::file:
      case holder::shrunken_file:
      case holder::mapped_file:
      case holder::shrunken_mapped_file:
        open_file(values);
        break;
      case holder::doubles:
        doubles.assign(values.begin(), values.end());
        break;
      case holder::source:
      case holder::broken_source:
        source.emplace(values, of == holder::broken_source);
        break;
    }
  }

  /// An end, and the loan that it needs, if any.
  template <class T>
  struct held_end {
    device_span<T, B> loan;
    std::optional<any_end<T, B>> end;
  };

  /// Whether `with_plain_end` takes the place.
  [[nodiscard]] bool is_plain(const place& part) const {
    return part.as != form::indexed && !part.flipped && of != holder::doubles && !mapped;
  }

  /// Calls `use` with the end that `part` names, in its own type. `T` is `const int` for the source
  /// of a copy.
  template <class T, class Use>
  void with_plain_end(const place& part, const Use& use) {
    if (part.is_lent()) {
      const auto loan = loan_for<T>(part);
      return with_whole_or_part(loan, part, use);
    }
    if (on_device) return with_whole_or_part(viewed_as<T>(*on_device), part, use);
    if (on_host) return with_part(viewed_as<T>(*on_host), part, use);
    with_plain_host_end<T>(part, use);
  }

  /// The end that any place names.
  template <class T>
  [[nodiscard]] held_end<T> end_at(const place& part) {
    held_end<T> held;
    const auto keep = [&]<class End>(End&& end) { held.end = erased<T>(std::forward<End>(end)); };
    if (part.is_lent()) {
      held.loan = loan_for<T>(part);
      with_any_form(held.loan, part, keep);
    } else if (on_device) {
      with_any_form(viewed_as<T>(*on_device), part, keep);
    } else if (on_host) {
      with_any_form(viewed_as<T>(*on_host), part, keep);
    } else if (!part.flipped) {
      with_host_end<T>(part, keep);
    } else if constexpr (std::is_const_v<T>) {
      with_host_end<T>(part, [&]<class End>(End&& end) {
        keep(converted<int>(std::forward<End>(end), flip_bits{}));
      });
    }
    return held;
  }

  /// A loan of only the blocks of an indexed place.
  template <class T>
  [[nodiscard]] device_span<T, B> lend_blocks(const place& part) {
    return container ? lend(blocks_of(*container, part), access_for<T>)
                     : lend(blocks_of(*on_device, part), access_for<T>);
  }

  [[nodiscard]] std::vector<int> inspect() const {
    const auto copied = [](const auto& all) {
      return std::vector<int>(all.data(), all.data() + all.size());
    };
    if (container) return copied(*container);
    if (on_device) return copied(on_device->map(read_only));
    if (on_host) return copied(on_host->map(read_only));
    if (source) return source->values();
    if (of == holder::doubles) return {doubles.begin(), doubles.end()};
    if (!file) return plain;
    const std::string bytes = folder->read(file_name);
    std::vector<int> values(bytes.size() / sizeof(int));
    std::memcpy(values.data(), bytes.data(), std::span{values}.size_bytes());
    return values;
  }

  holder of;
  std::vector<int> plain;
  std::vector<double> doubles;
  std::optional<vector<int, B>> container;
  std::optional<buffer<int, B>> on_device;
  std::optional<buffer<int, host>> on_host;
  std::optional<temporary_folder> folder;
  std::optional<file_array<int>> file;
  std::optional<file_array<const int>> mapped;  ///< A second opening of `file`, for all its reads.
  std::optional<memory_source> source;

 private:
  // A failed read names the file, so its message has the same word as a broken source's.
  static constexpr const char* file_name = "injected.bin";

  void open_file(const std::vector<int>& values) {
    folder.emplace();
    folder->write(file_name,
                  {reinterpret_cast<const char*>(values.data()), std::span{values}.size_bytes()});
    file.emplace(folder->path(file_name));
    if (of == holder::mapped_file || of == holder::shrunken_mapped_file) {
      mapped.emplace(file->path(), file_route::mapped);
    }
    if (!is_file(of)) std::filesystem::resize_file(file->path(), 0);
  }

  template <class T, class Array>
  static std::conditional_t<std::is_const_v<T>, const Array&, Array&> viewed_as(Array& array) {
    return array;
  }

  template <class T>
  static constexpr std::conditional_t<std::is_const_v<T>, read_only_t, read_write_t> access_for{};

  template <class Array>
  static auto blocks_of(Array& array, const place& part) {
    return indexed(array, part.blocks, part.block_length());
  }

  template <class T>
  static strided_view<T, 2> view_of(std::span<T> all, const place& part) {
    const box<2>& shape = part.shape;
    const auto whole = part.as == form::box ? strided_view<T, 2>{all, shape.extents}
                                            : strided_view<T, 2>::with_strides(
                                                  all.data(), shape.extents,
                                                  {sizeof(T), shape.extents[0] * sizeof(T)});
    return whole.subview(shape.origin, shape.part);
  }

  template <class T>
  device_span<T, B> loan_for(const place& part) {
    if (part.through == lent::blocks) return lend_blocks<T>(part);
    return container ? lend(*container, access_for<T>) : lend(*on_device, access_for<T>);
  }

  template <class T>
  std::span<T> memory() {
    return container ? std::span<T>{*container} : std::span<T>{plain};
  }

  template <class T, class Use>
  void with_plain_host_end(const place& part, const Use& use) {
    if (file) return with_whole_or_part(*file, part, use);
    if (source) return use(*source);
    if (container && part.as == form::whole) return use(viewed_as<T>(*container));
    if (part.is_strided()) return use(view_of(memory<T>(), part));
    use(memory<T>().subspan(part.first(), part.size()));
  }

  template <class T, class Use>
  void with_host_end(const place& part, const Use& use) {
    if constexpr (std::is_const_v<T>) {
      if (mapped) return with_any_form(*mapped, part, use);
    }
    if (of == holder::doubles) return with_doubles(part, use);
    if (part.as != form::indexed) return with_plain_host_end<T>(part, use);
    if (file) return use(blocks_of(*file, part));
    if (source) return use(blocks_of(*source, part));
    if (container) return use(blocks_of(viewed_as<T>(*container), part));
    use(blocks_of(viewed_as<T>(plain), part));
  }

  /// A box is converted, whereas blocks are taken from the converted array.
  template <class Use>
  void with_doubles(const place& part, const Use& use) {
    const std::span<double> all{doubles};
    if (part.as == form::indexed) {
      return use(indexed(converted<int>(all), part.blocks, part.block_length()));
    }
    use(part.is_strided() ? converted<int>(view_of(all, part))
                          : converted<int>(all.subspan(part.first(), part.size())));
  }

  template <class Array, class Use>
  static void with_part(Array& array, const place& part, const Use& use) {
    if (part.as == form::box) return use(array.slice(part.shape));
    use(array.slice(part.first(), part.size()));
  }

  template <class Array, class Use>
  static void with_whole_or_part(Array& array, const place& part, const Use& use) {
    if (part.as == form::whole) return use(array);
    with_part(array, part, use);
  }

  template <class Array, class Use>
  static void with_any_form(Array& array, const place& part, const Use& use) {
    if (part.as == form::indexed) return use(blocks_of(array, part));
    with_whole_or_part(array, part, use);
  }
};

}  // namespace seam::test::transfers
