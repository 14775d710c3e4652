#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <type_traits>

#include <seam/channel/detail/release_hold.hpp>
#include <seam/memory/error.hpp>
#include <seam/platform/fork.hpp>
#include <seam/platform/process_wide.hpp>
#include <seam/platform/read_only_pages.hpp>
#include <seam/runtime/detail/api_handle.hpp>
#include <seam/shape/size.hpp>

// The runtimes do not count registrations: the first `unregister` unpins the memory for everybody.
// So seam counts the users of those that it has made, whatever their policies and libraries.
namespace seam::detail {

struct registrations {
  static constexpr const char* name = "host registrations";

  struct entry {
    std::uintptr_t end = 0;
    std::shared_ptr<void> handle;  // Its end unpins.
    std::size_t users = 0;
  };
  using by_start = std::multimap<std::uintptr_t, entry>;

  // Held across the runtime's calls, so that memory which seam has pinned is always in `all`.
  std::recursive_mutex mutex;
  by_start all;
};

// hipcc 5.2 crashes unless it meets this pair's assignment before it meets the map's nodes.
static_assert(!std::is_copy_assignable_v<registrations::by_start::value_type>);

/// One use of a registration. Make it under the lock.
class registration_use {
 public:
  explicit registration_use(registrations::by_start::iterator used) noexcept : used_{used} {
    ++used_->second.users;
  }

  registration_use(const registration_use&) = delete;
  registration_use& operator=(const registration_use&) = delete;

  ~registration_use() {
    auto& known = process_wide<registrations>();
    const std::lock_guard lock{known.mutex};
    if (--used_->second.users == 0) known.all.erase(used_);
  }

 private:
  registrations::by_start::iterator used_;
};

/// Keeps the registration around `address` while the result lives; null unless seam has made one.
[[nodiscard]] inline std::shared_ptr<void> share_registration(const void* address) {
  auto& known = process_wide<registrations>();
  const std::lock_guard lock{known.mutex};
  const auto next = known.all.upper_bound(address_of(address));
  if (next == known.all.begin()) return nullptr;
  const auto around = std::prev(next);
  if (around->second.end <= address_of(address)) return nullptr;
  return make_shared_in_process<registration_use>(around);
}

/// Whether memory that is pinned may be such that the device can only read it.
enum class read_only_memory : bool { refused, accepted };

/// `Api::register_host`, with a second try for read-only memory. Memory that can be written is
/// never registered as read-only, because a later download into it would fail.
template <stream_api Api>
[[nodiscard]] bool register_range(std::byte* start, std::size_t bytes, read_only_memory rule) {
  try {
    return Api::register_host(start, bytes);
  } catch (const unsupported&) {
    if constexpr (pins_read_only<Api>) {
      if (rule == read_only_memory::accepted && is_read_only({start, bytes}) &&
          Api::register_read_only(start, bytes)) {
        return true;
      }
    }
    throw;
  }
}

/// Keeps `range` pinned while the result lives, and pins it first if need be. It returns a null
/// pointer if the user has pinned the range, and `std::nullopt` if only a part of it is pinned. The
/// device must be current.
template <stream_api Api>
[[nodiscard]] std::optional<std::shared_ptr<void>> keep_pinned(
    const typename Api::place& place, std::span<const std::byte> range,
    read_only_memory rule = read_only_memory::refused) {
  auto& known = process_wide<registrations>();
  const std::lock_guard lock{known.mutex};
  auto* const start = const_cast<std::byte*>(range.data());
  if (Api::kind_of(start, range.size()) == memory_kind::pinned) return share_registration(start);
  check_can_pin();
  const auto handle = std::make_shared<host_registration<Api>>();
  if (!register_range<Api>(start, range.size(), rule)) return std::nullopt;
  *handle = {place, start};
  const std::uintptr_t first = address_of(start);
  const registration_use until_shared{known.all.insert({first, {first + range.size(), handle}})};
  return share_registration(start);
}

}  // namespace seam::detail
