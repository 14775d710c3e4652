#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include <seam/memory/buffer.hpp>
#include <seam/memory/lend.hpp>
#include <seam/transfer/copy.hpp>
#include <seam/transfer/copy_async.hpp>

namespace seam {

/// One step's input in `for_each_chunk`: the history, and then the new elements, side by side. Its
/// guards must end within the step.
template <class T, backend B>
class input_chunk {
 public:
  using value_type = T;    ///< The element.
  using backend_type = B;  ///< The policy.

  input_chunk(const input_chunk&) = delete;
  input_chunk& operator=(const input_chunk&) = delete;
  ~input_chunk() = default;

  /// The number of elements, history included.
  [[nodiscard]] std::size_t size() const noexcept { return history_ + fresh_; }
  /// How many of them came before this chunk. Before the input's start they are zero bytes.
  [[nodiscard]] std::size_t history() const noexcept { return history_; }
  /// The place of the first new element in the whole input.
  [[nodiscard]] std::uint64_t position() const noexcept { return position_; }

  /// Gives the elements to the host, and throws what `buffer::map` throws.
  [[nodiscard]] mapped_span<const T> map(read_only_t access,
                                         source_site where = source_site::here()) const {
    return slot_.map(access, offset_, size(), where);
  }

  /// @cond INTERNAL
  input_chunk(const buffer<T, B>& slot, std::size_t offset, std::size_t history, std::size_t fresh,
              std::uint64_t position) noexcept
      : slot_{slot}, offset_{offset}, history_{history}, fresh_{fresh}, position_{position} {}
  /// @endcond

 private:
  friend detail::internals;
  [[nodiscard]] std::pair<const buffer<T, B>&, std::size_t> internal() const noexcept {
    return {slot_, offset_};
  }

  const buffer<T, B>& slot_;
  std::size_t offset_;
  std::size_t history_;
  std::size_t fresh_;
  std::uint64_t position_;
};

/// Gives a chunk to the device, history included, and throws what lending a buffer throws.
template <class T, backend B>
[[nodiscard]] device_span<const T, B> lend(const input_chunk<T, B>& chunk, read_only_t access,
                                           source_site where = source_site::here()) {
  const auto [slot, offset] = detail::internals::of(chunk);
  return lend(slot, access, offset, chunk.size(), where);
}

namespace detail {

/// Where an output chunk lies in its slot, and how much of it is to be written.
template <class T, backend B>
struct output_place {
  output_place(buffer<T, B>& in, std::size_t first, std::size_t elements)
      : slot{in}, offset{first}, size{elements}, counter{in.policy()} {}

  void reuse(bool already_cleared) noexcept {
    decode = nullptr;
    count.reset();
    blank = true;
    cleared = already_cleared;
  }

  /// Hides what an earlier chunk left, before the first guard. One fill serves the rest of the
  /// slot.
  void clear_if_blank(source_site where) {
    constexpr std::byte zero{};
    // A fill that is captured might never run.
    if (blank) driver_traits<driver_of<B>>::check_queue(internals::of(slot).target->owner.driver);
    if (blank && !cleared) {
      fill_bytes(internals::of(slot.slice(offset, slot.size() - offset)), {&zero, 1}, where);
      cleared = true;
    }
    blank = false;
  }

  /// Call it after a step that had `fresh` new elements, where a whole chunk has `whole`. It sets
  /// the count of a short chunk whose step gave none.
  void infer_count(std::size_t fresh, std::size_t whole) {
    if (fresh == whole || blank || count || size == 1) return;
    if (size != whole) {
      throw std::invalid_argument{
          "the last chunk has " + std::to_string(fresh) + " of " + std::to_string(whole) +
          " elements, so it is not known how many of its " + std::to_string(size) +
          " results to write; call out.keep(count) in the step"};
    }
    count = fresh;
  }

  [[nodiscard]] std::size_t kept() const noexcept { return count.value_or(blank ? 0 : size); }

  void download_count() {
    if (decode != nullptr)
      count_download = copy_async(counter, std::span{counted}.first(counter.size()), {});
  }

  buffer<T, B>& slot;
  std::size_t offset;
  std::size_t size;
  buffer<std::byte, B> counter;                          // A copy of a kernel's count.
  std::array<std::byte, 16> counted{};                   // The same on the host.
  std::size_t (*decode)(const output_place&) = nullptr;  // Reads that.
  pending_copy count_download;
  pending_copy download;  // Of this chunk, and maybe of the next ones.
  std::optional<std::size_t> count;
  bool blank = true;     // It has had no guard.
  bool cleared = false;  // A fill has covered it and the later chunks of its slot.
};

}  // namespace detail

/// One step's output in `for_each_chunk`. Its first guard finds zero bytes, and if it gets none,
/// nothing is written. Its guards must end within the step.
template <class T, backend B>
class output_chunk {
 public:
  using value_type = T;    ///< The element.
  using backend_type = B;  ///< The policy.

  output_chunk(const output_chunk&) = delete;
  output_chunk& operator=(const output_chunk&) = delete;
  ~output_chunk() = default;

  /// The number of elements that it has room for.
  [[nodiscard]] std::size_t size() const noexcept { return place_.size; }

  /// Gives the elements to the host, and throws what `buffer::map` throws.
  template <access_tag A>
  [[nodiscard]] mapped_span<detail::accessed_t<T, A>> map(A access,
                                                          source_site where = source_site::here()) {
    if constexpr (A::mode == access_mode::overwrite) {
      auto mapped = detail::map_zeroed(place_.slot, place_.offset, size(), where);
      place_.blank = false;
      return mapped;
    } else {
      place_.clear_if_blank(where);
      return place_.slot.map(access, place_.offset, size(), where);
    }
  }

  /// Has only the first `count` elements written. By default all are, except after a short last
  /// input: see `for_each_chunk`.
  /// @throws std::out_of_range if it has fewer.
  void keep(size_arg count) {
    detail::check_range(0, count, size());
    if (count != 0U) place_.clear_if_blank({});
    place_.count = count;
    place_.decode = nullptr;
  }

  /// The same with a count that lies on the device, as the work enqueued so far leaves it. It does
  /// not wait, and the whole chunk is downloaded. A count that is out of range ends the pipeline
  /// with `std::out_of_range`.
  /// @throws std::invalid_argument unless `count` is one element; what `copy` throws.
  template <detail::device_range Count>
    requires std::integral<typename Count::element_type>
  void keep(const Count& count, source_site where = source_site::here()) {
    using integer = std::remove_const_t<typename Count::element_type>;
    if (count.size() != 1) {
      throw std::invalid_argument{"keep was given " + std::to_string(count.size()) +
                                  " counts; give it a slice of one"};
    }
    place_.clear_if_blank(where);
    if (place_.counter.size() != sizeof(integer))
      place_.counter = {sizeof(integer), place_.slot.policy()};
    auto counted = detail::end_of(count);
    counted.shape = {sizeof(integer), 1};
    detail::run_copy(counted, detail::end_of(place_.counter), where);
    place_.count = size();  // The download starts before the count is known.
    place_.decode = [](const detail::output_place<T, B>& place) {
      integer value{};
      std::memcpy(&value, place.counted.data(), sizeof value);
      const auto kept = static_cast<std::size_t>(value);  // A negative one becomes too large.
      if (kept <= place.size) return kept;
      throw std::out_of_range{"a kernel asked to keep " + std::to_string(value) +
                              " elements of a chunk of " + std::to_string(place.size)};
    };
  }

  /// @cond INTERNAL
  explicit output_chunk(detail::output_place<T, B>& place) noexcept : place_{place} {}
  /// @endcond

 private:
  friend detail::internals;
  [[nodiscard]] detail::output_place<T, B>& internal() const noexcept { return place_; }

  detail::output_place<T, B>& place_;
};

/// Gives a chunk to the device, and throws what lending a buffer throws.
template <class T, backend B, access_tag A>
[[nodiscard]] auto lend(output_chunk<T, B>& chunk, A access,
                        source_site where = source_site::here()) {
  auto& place = detail::internals::of(chunk);
  place.clear_if_blank(where);
  return lend(place.slot, access, place.offset, place.size, where);
}

}  // namespace seam
