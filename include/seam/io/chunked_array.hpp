#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <seam/io/array_box.hpp>
#include <seam/io/chunk_statistics.hpp>
#include <seam/io/detail/chunked_side.hpp>
#include <seam/io/detail/finish_writes.hpp>
#include <seam/memory/detail/array_watch.hpp>
#include <seam/shape/box.hpp>
#include <seam/transfer/converted_view.hpp>

namespace seam {

namespace detail {

template <std::size_t Rank>
std::integral_constant<std::size_t, Rank> rank_of_index(const coordinates<Rank>&);

template <class S>
using chunk_index_t = std::remove_cvref_t<decltype(std::declval<S&>().extents())>;

template <class S>
concept reads_chunks = requires(S& store, const chunk_index_t<S>& index,
                                std::span<std::remove_const_t<typename S::element_type>> whole) {
  store.read_chunk(index, whole);
};

template <class S>
concept writes_chunks =
    requires(S& store, const chunk_index_t<S>& index,
             std::span<const typename S::element_type> whole) { store.write_chunk(index, whole); };

}  // namespace detail

/// An array that is kept as chunks of one shape, as in HDF5, Zarr or a tiled TIFF.
///
/// `read_chunk(index, whole)` fills a chunk, and `write_chunk(index, whole)` stores one. A store
/// has either or both. `index` counts chunks, and `whole` is row-major and has the full size of a
/// chunk even at the array's edge. Several threads call them at once, but never for one chunk. They
/// may block or throw, and must call neither seam nor the device's API.
template <class S>
concept chunk_store = requires(S& store) {
  requires std::is_trivially_copyable_v<typename S::element_type>;
  detail::rank_of_index(store.extents());
  { store.chunk_extents() } -> std::convertible_to<detail::chunk_index_t<S>>;
  requires detail::reads_chunks<S> || detail::writes_chunks<S>;
};

/// The settings of a `chunked_array`.
struct chunk_cache_options {
  /// The most bytes of chunks that the cache holds.
  ///
  /// With 0, the cache grows to what a pass needs to decode each chunk once, up to a quarter of the
  /// memory. That is one layer of chunks across the first axis, or as many layers as a tile and its
  /// halo touch. Under `boundary::wrap`, the first and the last layer are still decoded twice, and
  /// a map that walks the first axis fastest may decode chunks again. Without `read_chunk`, the
  /// default is a quarter of the memory, and the cache holds only chunks that are not yet stored.
  ///
  /// Whatever the bound, there is room for one chunk. Up to a quarter of the memory, there is also
  /// room for the chunks that the copies and pushes on their way are filling. So a copy or a tile
  /// that consists of whole chunks stores each once and reads none. A chunk that is being written
  /// takes an eighth more, and a thread that merges one holds a second copy meanwhile.
  std::size_t cache_bytes = 0;
};

/// A `chunk_store` as an end of copies and a source of tiles, through a cache of decoded chunks.
/// A chunk is written as soon as it is complete. One that is written in part waits in the cache,
/// and is read first if it has to leave. It refers to the store, and any thread may use it.
///
/// - Of several threads that want one chunk, one decodes it, and the others decode their other
///   chunks meanwhile. A thread that has read its own part decodes what other readers still lack.
///   A `copy` to or from host memory starts no further thread.
/// - A chunk that is written whole, in any number of pieces, is stored once and never read. A chunk
///   at the edge is whole when its part inside the array is.
/// - A chunk that is written in part is read afresh when it is stored, so only the written elements
///   change. If the store has no `read_chunk`, such a chunk is kept until it is complete, and once
///   such chunks fill the cache, the next write throws.
/// - An exception of the store arrives nested in an `error` that names the chunk.
/// - Two arrays over one store have a cache each: see `invalidate`.
template <chunk_store Store>
class chunked_array {
  using value_type = std::remove_const_t<typename Store::element_type>;
  using index_type = detail::chunk_index_t<Store>;
  static constexpr std::size_t rank = decltype(detail::rank_of_index(index_type{}))::value;

 public:
  /// `const` if the store has no `write_chunk`.
  using element_type =
      std::conditional_t<detail::writes_chunks<Store>, value_type, const value_type>;

  /// @throws std::invalid_argument if a chunk has an extent of 0, or on overflow.
  explicit chunked_array(Store& store, const chunk_cache_options& options = {})
      : extents_{store.extents()},
        chunk_{store.chunk_extents()},
        size_{detail::volume(extents_)},
        state_{std::make_shared<detail::chunked_side_for<rank>>(
            extents_, chunk_, sizeof(value_type), calls_of(store, detail::volume(chunk_)),
            options.cache_bytes,
            detail::object_bytes(std::addressof(store), 0, size_ * sizeof(value_type)))} {}

  /// The new array takes over the duty to flush.
  chunked_array(chunked_array&& other) noexcept
      : extents_{other.extents_},
        chunk_{other.chunk_},
        size_{other.size_},
        state_{other.state_},  // NOLINT(performance-move-constructor-init)
        owns_{std::exchange(other.owns_, false)} {}
  chunked_array& operator=(chunked_array&&) = delete;

  /// Waits for its pending copies and tiles, and flushes. A failure goes to the error handler, so
  /// call `flush()` first. Without `read_chunk`, an incomplete chunk is dropped, and the handler is
  /// told unless an exception is unwinding. The store is not called afterwards.
  ~chunked_array() {
    if (!owns_) return;
    wait_for_users();
    const bool unwinding = std::uncaught_exceptions() > exceptions_;
    detail::report_failure_of([&] { state_->cache().drop_incomplete(unwinding); });
    detail::report_failure_of([this] { state_->cache().flush(); });
    state_->cache().close();
  }

  /// Those of the whole array.
  [[nodiscard]] const index_type& extents() const noexcept { return extents_; }
  /// Those of one chunk.
  [[nodiscard]] const index_type& chunk_extents() const noexcept { return chunk_; }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// A box of the array. Its use throws once the array has ended.
  /// @throws std::invalid_argument if the box's array has another size, or the same rank and other
  /// extents; std::out_of_range
  template <std::size_t Rank>
  [[nodiscard]] array_box<element_type> slice(const box<Rank>& shape) const {
    detail::check_box_extents(extents_, shape);
    return detail::internals::make<array_box<element_type>>(
        detail::host_part{detail::chunked_side_for<rank>::of(state_),
                          detail::box_shape::of(shape, size_, sizeof(value_type))});
  }

  /// Waits for the pending copies and pushes, and writes every chunk that the store lacks. Without
  /// `read_chunk`, a chunk that is written only in part fails.
  /// @throws error, which names the first chunk that failed. All the others are written, and the
  /// failed ones stay for the next call. It also throws the failure of a pending copy.
  void flush() const {
    const std::exception_ptr of_copy = detail::finish_writes(state_->where());
    state_->cache().expect_no_copy();
    state_->cache().flush();
    if (of_copy) std::rethrow_exception(of_copy);
  }

  /// Flushes, and forgets the cached chunks and the pads' tiles. Call it when something other than
  /// this array has changed the store.
  /// @throws what `flush` throws.
  void invalidate() const {
    flush();
    const detail::announced_access all{state_->where(), access_mode::read_write};
    state_->cache().forget();
  }

  /// Waits for the pending copies and pushes, and then drops every write that the store lacks, and
  /// the pads' tiles. The array can be used again, even after a `flush()` that kept failing.
  void discard() const {
    wait_for_users();
    const detail::announced_access all{state_->where(), access_mode::read_write};
    state_->cache().expect_no_copy();
    state_->cache().discard();
  }

  /// The calls of the store so far, and the size of the cache.
  [[nodiscard]] chunk_statistics stats() const { return state_->cache().statistics(); }

  /// @cond INTERNAL
  static constexpr bool is_derived_end = true;

  friend std::size_t stored_element_bytes(const chunked_array& /*array*/) noexcept {
    return sizeof(value_type);
  }
  /// @endcond

 private:
  friend detail::internals;

  void wait_for_users() const noexcept {
    detail::copies().part_with(state_->where(), nullptr);
    detail::wait_for_pads(state_->where(), access_mode::read_write);
  }

  static detail::chunk_calls calls_of(Store& store, std::size_t count) {
    detail::chunk_calls calls{.alignment = alignof(value_type)};
    if constexpr (detail::reads_chunks<Store>) {
      calls.read = [&store, count](const detail::axis_values& index, std::byte* whole) {
        store.read_chunk(detail::narrowed<rank>(index),
                         std::span{reinterpret_cast<value_type*>(whole), count});
      };
    }
    if constexpr (detail::writes_chunks<Store>) {
      calls.write = [&store, count](const detail::axis_values& index, const std::byte* whole) {
        store.write_chunk(detail::narrowed<rank>(index),
                          std::span{reinterpret_cast<const value_type*>(whole), count});
      };
    }
    return calls;
  }

  [[nodiscard]] detail::host_part internal() const noexcept {
    return {detail::chunked_side_for<rank>::of(state_), {size_, sizeof(value_type)}};
  }

  index_type extents_;
  index_type chunk_;
  std::size_t size_;
  std::shared_ptr<detail::chunked_side_for<rank>> state_;
  bool owns_ = true;
  int exceptions_ = std::uncaught_exceptions();
};

/// @cond INTERNAL
namespace detail {

template <chunk_store Store>
inline constexpr bool is_converted_view<chunked_array<Store>> = true;

}  // namespace detail
/// @endcond

}  // namespace seam
