#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <variant>

#include <seam/adaptor/detail/spill_memory.hpp>

#if defined(__linux__)
#include <seam/io/file_array.hpp>
#endif

namespace seam::detail {

/// What a buffer is backed by. It is only ever read.
#if defined(__linux__)
using backing_source = std::variant<std::span<const std::byte>, file_array<const std::byte>>;
#else
using backing_source = std::variant<std::span<const std::byte>>;
#endif

template <class Bytes>
Bytes part_of(const Bytes& all, std::size_t offset, std::size_t count) {
  if constexpr (host_range<Bytes>) {
    return all.subspan(offset, count);
  } else {
    return all.slice(offset, count);
  }
}

/// What the host has of a spillable buffer's contents.
struct host_contents {
  enum class state : unsigned char {
    blank,     ///< Nothing has been written, so there is nothing to move.
    backed,    ///< `source` has them.
    own,       ///< `memory` has them.
    outdated,  ///< Only the device has them.
  };

  /// Calls `visit(bytes)` with some of them, as an end of a copy. They are `backed` or `own`.
  template <class Visit>
  void read(std::size_t offset, std::size_t count, Visit visit) const {
    if (now == state::own)
      return visit(std::span<const std::byte>{memory->bytes()}.subspan(offset, count));
    std::visit([&](const auto& all) { visit(part_of(all, offset, count)); }, *source);
  }

  state now = state::blank;
  // Once made, each stays until the buffer is freed, because maps and copies may be using it.
  std::optional<backing_source> source;
  std::optional<spill_memory> memory;
};

}  // namespace seam::detail
