#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <type_traits>
#include <utility>
#include <variant>

#include <seam/adaptor/detail/spillable.hpp>

namespace seam::detail {

/// The open maps of one spillable buffer. Each is of whatever had the contents when it began: the
/// frame, the buffer's host memory, or its source.
template <backend B>
class spilled_maps {
 public:
  [[nodiscard]] std::byte* open(spillable<B>& of, const handover& change) {
    std::list<open_map> opened(1);
    open_map& map = opened.front();
    map.range = change;
    of.with_place(change, [&](auto&& bytes) {
      open_on(bytes, of.request.alignment, map);
      of.begin_map(change, map.host_writes);
    });
    const std::lock_guard lock{mutex_};
    maps_.splice(maps_.end(), opened);
    return map.range.host;
  }

  void close(spillable<B>& of, const handover& change) {
    std::unique_lock lock{mutex_};
    const auto map = std::ranges::find_if(maps_, [&](open_map& each) {
      return each.range.host == change.host && each.range.bytes == change.bytes &&
             !std::exchange(each.closing, true);
    });
    lock.unlock();
    try {
      std::visit([](auto& mapped) { mapped.unmap(); }, map->of_frame);
      if (map->host_writes) update_frame(of, map->range);
    } catch (...) {
      lock.lock();
      map->closing = false;
      throw;
    }
    of.end_map(change, map->host_writes);
    lock.lock();
    maps_.erase(map);
  }

 private:
  struct open_map {
    handover range;
    std::variant<mapped_span<const std::byte>, mapped_span<std::byte>> of_frame;
    std::unique_ptr<std::byte, free_on_heap> read_from_file;
    bool host_writes = false;
    bool closing = false;  // Two readers of the host's memory may have the same range.
  };

  static void open_on(buffer<std::byte, B>& frame, std::size_t /*alignment*/, open_map& map) {
    with_access_tag(map.range.mode, [&](auto access) {
      auto mapped = frame.map(access, map.range.offset, map.range.bytes, map.range.where);
      map.range.host = const_cast<std::byte*>(mapped.data());
      map.of_frame = std::move(mapped);
    });
  }

  template <class Byte>
  static void open_on(std::span<Byte> bytes, std::size_t /*alignment*/, open_map& map) {
    with_access_tag(map.range.mode, [&](auto access) { wait_for_copies(bytes, access); });
    map.range.host = const_cast<std::byte*>(bytes.data());  // A source is only mapped to be read.
    map.host_writes = map.range.mode != access_mode::read_only;
    // Memory that the buffer has only just been given may hold another allocation's data.
    if (map.range.mode == access_mode::overwrite)
      std::fill_n(map.range.host, bytes.size(), std::byte{});
  }

  template <box_source File>
  static void open_on(const File& file, std::size_t alignment, open_map& map) {
    map.read_from_file = {allocate_on_heap(file.size(), alignment), free_on_heap{alignment}};
    map.range.host = map.read_from_file.get();
    seam::copy(file, std::span{map.range.host, file.size()});
  }

  /// A loan of another range may have brought the buffer in meanwhile, without this one.
  static void update_frame(spillable<B>& of, handover range) {
    const std::span<const std::byte> written{range.host, range.bytes};
    range.mode = access_mode::overwrite;
    of.with_contents(range, [&]<class Bytes>(const Bytes& bytes) {
      if constexpr (std::is_same_v<Bytes, device_slice<std::byte, B>>) seam::copy(written, bytes);
    });
  }

  std::mutex mutex_;
  std::list<open_map> maps_;
};

}  // namespace seam::detail
