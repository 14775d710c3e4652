#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

namespace seam::detail {

/// How one API pins read-only pages.
struct page_pinner {
  const void* api = nullptr;  ///< Its address stands for the API.
  /// Pins them until the result ends, and keeps their mapping that long. Null if it is refused.
  std::function<std::shared_ptr<void>(std::span<const std::byte>, std::shared_ptr<const void>)> pin;
};

/// The next bytes of a file.
struct file_stretch {
  std::size_t bytes = 0;
  const std::byte* pinned = nullptr;  ///< Null if they have to be read after all.
  std::shared_ptr<void> keeper{};     ///< They stay pinned while it lives.
};

/// The calls of a host side whose bytes a device can read where they lie, in the page cache. The
/// CPU must never touch those pages, because it would get `SIGBUS` if the file has shrunk.
struct page_source {
  /// At least one and at most `count` of the bytes from `offset`.
  file_stretch (*pin)(const void* object, std::size_t offset, std::size_t count,
                      const page_pinner& pinner);
  /// Null if `pin` is likely to succeed now, and otherwise the reason.
  const char* (*obstacle)(const void* object);
};

}  // namespace seam::detail
