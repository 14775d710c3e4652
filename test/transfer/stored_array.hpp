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
#include "transfer/memory_source.hpp"
#include "transfer/place.hpp"

namespace seam::test::transfers {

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
        open_file(values);
        break;
      case holder::source:
      case holder::broken_source:
        source.emplace(values, of == holder::broken_source);
        break;
    }
  }

  /// Calls `use` with the end that `part` names. `T` is `const int` for the source of a copy.
  template <class T, class Use>
  void with_end(const place& part, const Use& use) {
    if (part.lent) {
      constexpr std::conditional_t<std::is_const_v<T>, read_only_t, read_write_t> access{};
      const auto loan = container ? lend(*container, access) : lend(*on_device, access);
      return with_whole_or_part(loan, part, use);
    }
    if (on_device) return with_whole_or_part(viewed_as<T>(*on_device), part, use);
    if (on_host) return with_part(viewed_as<T>(*on_host), part, use);
    if (file) return with_whole_or_part(*file, part, use);
    if (source) return use(*source);
    if (container && part.as == form::whole) return use(viewed_as<T>(*container));
    const std::span<T> all = container ? std::span<T>{*container} : std::span<T>{plain};
    if (part.as != form::box) return use(all.subspan(part.first(), part.size()));
    use(strided_view<T, 2>{all, part.shape.extents}.subview(part.shape.origin, part.shape.part));
  }

  [[nodiscard]] std::vector<int> inspect() const {
    const auto copied = [](const auto& all) {
      return std::vector<int>(all.data(), all.data() + all.size());
    };
    if (container) return copied(*container);
    if (on_device) return copied(on_device->map(read_only));
    if (on_host) return copied(on_host->map(read_only));
    if (source) return source->values();
    if (!file) return plain;
    const std::string bytes = folder->read(file_name);
    std::vector<int> values(bytes.size() / sizeof(int));
    std::memcpy(values.data(), bytes.data(), std::span{values}.size_bytes());
    return values;
  }

  holder of;
  std::vector<int> plain;
  std::optional<vector<int, B>> container;
  std::optional<buffer<int, B>> on_device;
  std::optional<buffer<int, host>> on_host;
  std::optional<temporary_folder> folder;
  std::optional<file_array<int>> file;
  std::optional<memory_source> source;

 private:
  // A failed read names the file, so its message has the same word as a broken source's.
  static constexpr const char* file_name = "injected.bin";

  void open_file(const std::vector<int>& values) {
    folder.emplace();
    folder->write(file_name,
                  {reinterpret_cast<const char*>(values.data()), std::span{values}.size_bytes()});
    file.emplace(folder->path(file_name));
    if (of == holder::shrunken_file) std::filesystem::resize_file(file->path(), 0);
  }

  template <class T, class Array>
  static std::conditional_t<std::is_const_v<T>, const Array&, Array&> viewed_as(Array& array) {
    return array;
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
};

}  // namespace seam::test::transfers
