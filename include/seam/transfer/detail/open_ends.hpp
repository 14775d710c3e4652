#pragma once

#include <cstddef>
#include <cstring>
#include <optional>
#include <span>

#include <seam/memory/detail/array_watch.hpp>
#include <seam/memory/detail/copy_claim.hpp>
#include <seam/transfer/detail/device_copy.hpp>
#include <seam/transfer/detail/engine_transfer.hpp>
#include <seam/transfer/detail/host_side.hpp>
#include <seam/transfer/detail/page_cache_upload.hpp>

// The two kinds of end while a copy holds them. Both have `exchange(first, other)`, which moves all
// of the host side `other` to or from the end's packed bytes from `first` on: out of the end if it
// was opened `read_only`, and otherwise into it. That always succeeds if `other` is plain memory,
// and else may return false, with nothing moved.
namespace seam::detail {

/// The end as a host side, if the host can reach it without a driver.
inline std::optional<host_part> as_host_part(const host_part& part) noexcept { return part; }

template <driver D>
std::optional<host_part> as_host_part([[maybe_unused]] const device_part<D>& part) noexcept {
  if constexpr (in_host_memory<D>) {
    return host_part{{host_address(part.range), part.range.bytes}, part.shape};
  } else {
    return std::nullopt;
  }
}

/// A file takes one writer at a time, so in an engine's ring a download into one would hold up all
/// that follow it. An asynchronous one therefore gets a worker and a bounce buffer of its own.
inline bool holds_up_ring(const host_part& host, bool upload) noexcept {
  return !upload && !host.side.in_memory();
}

/// What an end uses. The gaps of a box count too.
inline array_bytes bytes_of_end(const host_part& part) noexcept {
  const array_bytes all = part.side.all_bytes();
  if (part.side.transforms) return all;
  return {all.id,
          all.begin + part.shape.begin(),
          all.begin + part.shape.end(),
          0,
          0,
          part.shape.blocks()};
}

template <driver D>
array_bytes bytes_of_end(const device_part<D>& part) {
  return bytes_in(*part.range.target, part.span().change(access_mode::read_only, {}));
}

template <class Part>
class open_end;

template <>
class open_end<host_part> {
 public:
  open_end(const host_part& part, access_mode mode, source_site /*where*/)
      : part_{part}, reads_{mode == access_mode::read_only} {
    if (!part.already_claimed) announced_.emplace(bytes_of_end(part), mode);
  }

  bool exchange(std::size_t first, const host_part& other) const {
    const std::span<std::byte> memory = other.memory();
    if (memory.empty()) return exchange_runs(first, other);
    part_.shape.for_each_box(first, memory.size(), [&](const strided_box& box) {
      std::byte* const rows = memory.data() + (box.slot_offset - first);
      reads_ ? part_.side.read_box(box, rows, plain_copy{})
             : part_.side.write_box(box, rows, plain_copy{});
    });
    return true;
  }

  static void finish() noexcept {}

 private:
  /// For another side with gaps, which takes both in memory.
  [[nodiscard]] bool exchange_runs(std::size_t first, const host_part& other) const {
    if (part_.side.host == nullptr || other.side.host == nullptr) return false;
    const auto move = [&](std::size_t here, std::size_t there, std::size_t bytes) {
      reads_ ? std::memcpy(other.side.host + there, part_.side.host + here, bytes)
             : std::memcpy(part_.side.host + here, other.side.host + there, bytes);
    };
    for_each_run_pair({part_.shape, first}, {other.shape}, other.shape.bytes(), move);
    return true;
  }

  const host_part& part_;
  bool reads_;
  std::optional<announced_access> announced_;
};

template <driver D>
class open_end<device_part<D>> {
 public:
  open_end(const device_part<D>& part, access_mode mode, source_site where)
      : part_{part}, mode_{mode}, claim_{part.span(), mode, claim_kind::host_copy, where} {}

  /// The driver knows the fastest way for one run of memory. But it may use the user's queue, so
  /// an asynchronous copy prefers the engine even then.
  bool exchange(std::size_t first, const host_part& other) {
    const std::span<std::byte> memory = other.memory();
    const bool one_run = !memory.empty() && part_.shape.dense();
    const bool asynchronous = part_.range.already_claimed;
    if (asynchronous && holds_up_ring(other, mode_ != access_mode::read_only)) return false;
    if ((!one_run || asynchronous) && by_engine(first, other)) return true;
    if (memory.empty()) return false;
    part_.shape.for_each_run(
        first, memory.size(), [&](std::size_t offset, std::size_t packed, std::size_t bytes) {
          const std::size_t at = offset - part_.shape.begin();
          const auto run = memory.subspan(packed - first, bytes);
          mode_ == access_mode::read_only ? claim_.read(at, run) : claim_.write(at, run);
        });
    return true;
  }

  void finish() { claim_.finish(); }

 private:
  bool by_engine([[maybe_unused]] std::size_t first, [[maybe_unused]] const host_part& other) {
    if constexpr (staged_driver<D>) {
      const auto engine = root_of(part_.range).default_engine();
      const bool upload = mode_ != access_mode::read_only;
      engine_transfer<D> copy{engine, part_, first, other, upload};
      if (!copy.possible()) return false;
      driver_traits<D>::admit(claim_.device(), claim_.memory(), side::host, mode_);
      if (page_cache_obstacle(engine, part_, other, upload) == nullptr) {
        upload_from_page_cache(engine, part_, first, other, claim_.mark_earlier_work());
        return true;
      }
      copy.start(claim_.mark_earlier_work(), true);
      copy.finish();
      return true;
    } else {
      return false;
    }
  }

  const device_part<D>& part_;
  access_mode mode_;
  copy_claim<D> claim_;
};

}  // namespace seam::detail
