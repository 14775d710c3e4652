#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include <seam/io/detail/file_bytes.hpp>
#include <seam/io/detail/file_rows.hpp>
#include <seam/io/detail/open_file.hpp>
#include <seam/io/file_route.hpp>
#include <seam/memory/detail/array_watch.hpp>
#include <seam/memory/detail/internals.hpp>
#include <seam/platform/fork.hpp>
#include <seam/shape/box.hpp>
#include <seam/shape/detail/box_shape.hpp>
#include <seam/shape/size.hpp>
#include <seam/shape/strided_box.hpp>

namespace seam {

/// The settings of `file_array::create`.
struct file_create_options {
  /// The bytes before the array, such as room for a header. They start as zeros, and `header()`
  /// reaches them.
  std::size_t offset = 0;
  /// Whether it may take the place of a file that exists.
  bool replace = false;
  /// `cached` or `sequential`.
  file_route route = file_route::cached;
};

template <class T>
class file_array;

/// A `box` of a `file_array`, for `copy` and `copy_async`. It keeps the file open.
template <class T>
class file_box {
 public:
  using element_type = T;             ///< `const` if the file may only be read.
  using source_type = file_array<T>;  ///< What it is a box of.

  /// The number of elements in the box.
  [[nodiscard]] std::size_t size() const noexcept { return part_.second.size(); }

 private:
  friend detail::internals;

  file_box(const file_array<T>& array, const detail::box_shape& shape) noexcept
      : part_{array, shape} {}
  [[nodiscard]] const auto& internal() const noexcept { return part_; }

  std::pair<file_array<T>, detail::box_shape> part_;
};

/// An array in a file, with the elements' own bytes: a source or a target of copies, scratchpads
/// and pipelines. The CPU never touches a mapping of it, so a failing or shrinking file gives an
/// `error` that names the path and the offset. Copies and slices share the open file, and any
/// thread may use them. A full disk and `ulimit -f` give such an error too. Opening waits for
/// another program's lease, such as Samba's, as `open` does. It needs Linux.
template <class T>
class file_array {
  static_assert(std::is_trivially_copyable_v<T>,
                "seam: a file's elements must be trivially copyable");

 public:
  using element_type = T;  ///< `const` if the file is only read.

  /// `count` elements from byte `offset` of a file that exists.
  /// @throws error if it cannot be opened, is not a regular file, or is too short.
  /// @throws unsupported if its file system has no direct route.
  /// @throws std::invalid_argument for the direct or the mapped route unless `T` is const.
  /// @throws std::bad_array_new_length
  file_array(const std::string& path, size_arg offset, size_arg count,
             file_route route = file_route::cached)
      : file_array{open(path, route), offset, count} {
    const std::uint64_t bytes = file_->facts().bytes;
    if (offset_ <= bytes && size_bytes() <= bytes - offset_) return;
    throw error{"'" + path + "' has " + std::to_string(bytes) + " bytes, too few for " +
                std::to_string(count_) + " elements (" + std::to_string(size_bytes()) +
                " bytes) from byte " + std::to_string(offset_)};
  }

  /// All of a file. It also throws `error` if that ends inside an element.
  explicit file_array(const std::string& path, file_route route = file_route::cached)
      : file_array{open(path, route), 0, 0} {
    count_ = file_->facts().bytes / sizeof(T);
    if (size_bytes() == file_->facts().bytes) return;
    throw error{"'" + path + "' ends inside an element of " + std::to_string(sizeof(T)) +
                " bytes, at byte " + std::to_string(file_->facts().bytes) +
                "; give an offset and a count"};
  }

  /// A new file of `count` elements that are all zero bytes. Its space is reserved now if the file
  /// system can do that. It is a `file_draft`: it appears under its name at `close()`, or when its
  /// last handle ends normally. Until then a file of that name stays as it is.
  /// @throws error as `file_draft` does, or if it cannot be that long; nothing has then changed.
  /// @throws std::invalid_argument for the direct or the mapped route.
  /// @throws std::bad_array_new_length
  [[nodiscard]] static file_array create(const std::string& path, size_arg count,
                                         const file_create_options& options = {})
    requires(!std::is_const_v<T>)
  {
    const std::size_t bytes = detail::checked_sum(options.offset, detail::bytes_of<T>(count));
    file_array made{detail::open_file::create(path, bytes, options.replace, options.route),
                    options.offset, count};
    made.original_ = true;
    return made;
  }

  /// Another handle to the same array.
  file_array(const file_array& other) noexcept
      : file_{other.file_}, offset_{other.offset_}, count_{other.count_}, mapped_{other.mapped_} {}
  /// A move copies too, so that no handle is ever empty.
  file_array(file_array&& other) noexcept
      : file_array{std::as_const(other)} {  // NOLINT(performance-move-constructor-init)
    original_ = std::exchange(other.original_, false);
  }
  /// Becomes another handle to the same array.
  file_array& operator=(file_array other) noexcept {
    original_ = other.original_ || (original_ && file_ == other.file_);
    other.original_ = false;
    file_ = other.file_;
    offset_ = other.offset_;
    count_ = other.count_;
    mapped_ = other.mapped_;
    return *this;
  }
  /// The last handle closes the file, and a failure of that goes to the error handler. A created
  /// file is dropped instead if an exception ends that handle, or the one that `create` returned,
  /// or if a copy, a push or a pipeline into it has failed.
  ~file_array() {
    if (original_ && file_->unwinding()) note_failure(false);
  }

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return count_; }
  /// The number of bytes.
  [[nodiscard]] std::size_t size_bytes() const noexcept { return count_ * sizeof(T); }
  /// The path that it was opened by.
  [[nodiscard]] const std::string& path() const noexcept { return file_->path(); }

  /// How it is read and written.
  [[nodiscard]] file_route route() const noexcept {
    return mapped_ ? file_route::mapped : file_->route();
  }

  /// Another handle of the same elements, which takes `file_route::mapped`. A file that was opened
  /// for the sequential or the direct route keeps that one.
  [[nodiscard]] file_array mapped() const noexcept
    requires std::is_const_v<T>
  {
    file_array other = *this;
    other.mapped_ = file_->route() == file_route::cached;
    return other;
  }

  /// A part of the array.
  /// @throws std::out_of_range
  [[nodiscard]] file_array slice(size_arg offset, size_arg count) const {
    detail::check_range(offset, count, count_);
    return {file_, offset_ + offset * sizeof(T), count, mapped_};
  }

  /// A box of the array.
  /// @throws std::invalid_argument if the box's array has another size; std::out_of_range
  template <std::size_t Rank>
  [[nodiscard]] file_box<T> slice(const box<Rank>& shape) const {
    return detail::internals::make<file_box<T>>(*this,
                                                detail::box_shape::of(shape, count_, sizeof(T)));
  }

  /// The same array as bytes, which can only be read.
  [[nodiscard]] auto as_bytes() const {
    return detail::internals::make<file_array<const std::byte>>(file_, offset_, size_bytes(),
                                                                mapped_);
  }

  /// The bytes of the file before this array, such as the `offset` that `create` left free.
  [[nodiscard]] auto header() const {
    using bytes = file_array<std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>>;
    return detail::internals::make<bytes>(file_, std::size_t{0}, offset_);
  }

  /// Waits until what was written or is being written, and the file's name, are on the disk. A
  /// created file does not appear yet, but closing it then waits for its name and for any later
  /// writes. Without `sync`, a failure to write the page cache back is not seen.
  /// @throws error if that fails, or if any write to the file has failed.
  void sync() const
    requires(!std::is_const_v<T>)
  {
    const detail::announced_access all{detail::file_bytes(file_->facts()), access_mode::read_only};
    file_->sync();
  }

  /// Waits for the file's pending copies, closes it for all its handles, whose further use throws,
  /// and gives a created file its name. It waits for the disk only after a `sync`.
  /// @throws error if that fails, or if any write to the file has failed. A created file is then
  /// dropped.
  void close() const {
    const std::exception_ptr of_copy = finish_copies();
    const std::exception_ptr of_close = detail::failure_of([this] { file_->close(); });
    if (of_copy || of_close) std::rethrow_exception(of_copy ? of_copy : of_close);
  }

  /// Closes a created file for all its handles and drops it. After `close` it does nothing.
  /// @throws std::invalid_argument if the file was opened and not created.
  void discard() const
    requires(!std::is_const_v<T>)
  {
    static_cast<void>(finish_copies());  // Their failures no longer matter.
    file_->discard();
  }

  /// @cond INTERNAL
  void read(const strided_box& box, std::byte* first) const {
    detail::read_rows(*file_, offset_, box, first);
  }

  void write(const strided_box& box, const std::byte* first) const
    requires(!std::is_const_v<T>)
  {
    detail::write_rows(*file_, offset_, box, first);
  }

  [[nodiscard]] detail::array_bytes bytes_in_file() const noexcept {
    return detail::file_bytes(file_->facts(), offset_, offset_ + size_bytes());
  }

  [[nodiscard]] const detail::page_source* pages() const noexcept {
    return route() == file_route::mapped ? &page_calls : nullptr;
  }

  void note_failure(bool spoiled) const noexcept {
    (spoiled ? file_->progress().write_failed : file_->progress().interrupted) = true;
  }
  /// @endcond

 private:
  friend detail::internals;

  static detail::file_stretch pin(const void* object, std::size_t offset, std::size_t count,
                                  const detail::page_pinner& pinner) {
    const auto& self = *static_cast<const file_array*>(object);
    return self.file_->pin(self.offset_ + offset, count, pinner);
  }

  static const char* cannot_pin(const void* object) {
    return static_cast<const file_array*>(object)->file_->cannot_pin();
  }

  static constexpr detail::page_source page_calls{pin, cannot_pin};

  file_array(std::shared_ptr<detail::open_file> file, std::size_t offset, std::size_t count,
             bool mapped = false)
      : file_{std::move(file)},
        offset_{offset},
        count_{detail::bytes_of<T>(count) / sizeof(T)},
        mapped_{mapped} {}

  static std::shared_ptr<detail::open_file> open(const std::string& path, file_route route) {
    const auto purpose =
        std::is_const_v<T> ? detail::open_for::reading : detail::open_for::updating;
    return detail::make_shared_in_process<detail::open_file>(path, purpose, route);
  }

  /// Waits for all that reads or writes the file, and returns the first failure of a write.
  [[nodiscard]] std::exception_ptr finish_copies() const noexcept {
    const detail::array_bytes all = detail::file_bytes(file_->facts());
    const std::exception_ptr failure =
        detail::failure_of([&] { detail::follow_copies(all, access_mode::read_write); });
    detail::copies().part_with(all, nullptr);  // Those behind the one that failed.
    detail::wait_for_pads(all, access_mode::read_only);
    return failure;
  }

  std::shared_ptr<detail::open_file> file_;
  std::size_t offset_;
  std::size_t count_;
  bool mapped_ = false;    // This handle takes the mapped route, though the file was not opened so.
  bool original_ = false;  // `create` returned this handle, or the one that it was moved from.
};

}  // namespace seam
