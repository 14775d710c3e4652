#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <seam/memory/detail/internals.hpp>

namespace seam {
namespace detail {

/// The runtime's own handle of an allocation or an event.
using ipc_token = std::array<std::byte, 64>;

/// Names the layout of `ipc_fields`, and the runtime.
using ipc_format = std::array<char, 16>;

struct ipc_fields {
  ipc_format format{};
  ipc_token allocation{};
  ipc_token event{};
  std::uint64_t allocation_bytes = 0;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::uint64_t element_bytes = 0;
};

}  // namespace detail

/// What `export_ipc` may open to importers. The runtimes share only whole allocations.
enum class ipc_exposure : unsigned char {
  buffer_only,       ///< The buffer. One that shares its allocation with others is refused.
  whole_allocation,  ///< All of its allocation, with whatever else lies there now or later.
};

/// Names a buffer to other processes of this machine. Send its bytes through a pipe, a socket or a
/// file. It owns nothing.
class ipc_handle {
 public:
  /// Names no buffer, and is there to be read into.
  ipc_handle() = default;

  /// The size of the buffer.
  [[nodiscard]] std::size_t size_bytes() const noexcept { return fields_.bytes; }

  /// The size of the allocation that holds the buffer, all of which an importer can read and write.
  /// For a pooled buffer, that is its slab.
  [[nodiscard]] std::size_t exposed_bytes() const noexcept { return fields_.allocation_bytes; }

 private:
  friend detail::internals;
  explicit ipc_handle(const detail::ipc_fields& fields) noexcept : fields_{fields} {}
  [[nodiscard]] const detail::ipc_fields& internal() const noexcept { return fields_; }

  detail::ipc_fields fields_;
};

// With no padding, sending a handle leaks nothing of the sender's stack.
static_assert(std::is_trivially_copyable_v<ipc_handle> &&
              std::has_unique_object_representations_v<ipc_handle>);

}  // namespace seam
