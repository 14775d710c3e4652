#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <span>
#include <utility>

#include <seam/memory/driver.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// Keeps linked structures whole. Where a policy has one address for both sides and `checked` gives
/// the host another, the pointers between blocks must change with the side that follows them.
///
/// Types are unknown here, so as for a conservative garbage collector, a pointer is any aligned
/// word whose value lies in a block or just past it.
template <class Lazy>
class address_translator {
  struct range {
    std::uintptr_t start = 0;
    std::size_t bytes = 0;
  };
  using table = std::map<std::uintptr_t, range>;
  using node_type = typename table::node_type;

  static node_type make_node() { return table{{0, {}}}.extract(0); }

 public:
  /// The memory that one `add` needs.
  struct entry {
    node_type to_device = make_node();
    node_type to_host = make_node();
  };

  void add(entry&& room, std::span<const std::byte> on_host, const std::byte* on_device) noexcept {
    room.to_device.key() = address_of(on_host.data());
    room.to_host.key() = address_of(on_device);
    room.to_device.mapped() = {room.to_host.key(), on_host.size()};
    room.to_host.mapped() = {room.to_device.key(), on_host.size()};
    const std::lock_guard lock{mutex_};
    to_device_.insert(std::move(room.to_device));
    to_host_.insert(std::move(room.to_host));
  }

  void remove(const std::byte* on_host) noexcept {
    const std::lock_guard lock{mutex_};
    if (const auto node = to_device_.extract(address_of(on_host))) {
      to_host_.erase(node.mapped().start);
    }
  }

  /// Rewrites the pointers in `words` for `reader`. They are `offset` bytes into their block.
  void translate(std::span<std::byte> words, std::size_t offset, side reader) const noexcept {
    const std::lock_guard lock{mutex_};
    const table& blocks = reader == side::device ? to_device_ : to_host_;
    constexpr std::size_t step = sizeof(std::uintptr_t);
    for (std::size_t at = round_up(offset, step) - offset; at + step <= words.size(); at += step) {
      std::uintptr_t word = 0;
      std::memcpy(&word, &words[at], step);
      auto found = blocks.upper_bound(word);
      if (found == blocks.begin()) continue;
      const auto& [start, twin] = *--found;
      if (word - start > twin.bytes) continue;
      word += twin.start - start;
      std::memcpy(&words[at], &word, step);
    }
  }

 private:
  mutable std::mutex mutex_;
  table to_device_;
  table to_host_;
};

}  // namespace seam::detail
