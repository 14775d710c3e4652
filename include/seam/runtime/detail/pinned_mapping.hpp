#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <seam/channel/detail/release_hold.hpp>
#include <seam/memory/error.hpp>
#include <seam/platform/fork.hpp>
#include <seam/runtime/detail/api_handle.hpp>
#include <seam/runtime/stream_api.hpp>

namespace seam::detail {

/// Pins `pages` for the device to read, while the result lives; null if the runtime will not.
///
/// Unpinning waits for the device. It can be held back beside a channel's kernel, as that of the
/// user's memory cannot, because `mapping` keeps the addresses from being reused until then.
template <stream_api Api>
[[nodiscard]] std::shared_ptr<void> pin_mapping(const typename Api::place& place,
                                                std::span<const std::byte> pages,
                                                std::shared_ptr<const void> mapping) {
  struct pinned {
    std::shared_ptr<const void> mapping;
    host_registration<Api> registration{};  // It ends first.
  };
  if constexpr (pins_read_only<Api>) {
    if (pages.empty()) return nullptr;
    auto made = std::make_unique<pinned>(pinned{std::move(mapping)});
    auto* const start = const_cast<std::byte*>(pages.data());
    const typename Api::scope inside{place};
    try {
      if (!Api::register_read_only(start, pages.size())) return nullptr;
    } catch (const out_of_memory&) {
      return nullptr;
    }
    made->registration = {place, start};
    const auto release = [stamp = process_stamp{}](pinned* ended) {
      if (!stamp.inherited()) release_or_hold([ended] { delete ended; });
    };
    return std::shared_ptr<pinned>{made.release(), release};
  } else {
    return nullptr;
  }
}

}  // namespace seam::detail
