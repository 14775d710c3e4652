#pragma once

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <span>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include <seam/io/detail/file_progress.hpp>
#include <seam/io/detail/pinned_pages.hpp>
#include <seam/io/file_draft.hpp>
#include <seam/io/file_error.hpp>
#include <seam/io/file_route.hpp>
#include <seam/memory/detail/heap_storage.hpp>
#include <seam/memory/error.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/platform/descriptors.hpp>
#include <seam/platform/file_place.hpp>
#include <seam/platform/fork.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// The file of a `file_array`. Any thread may read and write it, and every failure names it.
class open_file {
 public:
  /// A file that exists.
  open_file(std::string path, open_for purpose, file_route route)
      : path_{std::move(path)}, route_{route} {
    refuse_null_in_path(path_);
    if (purpose != open_for::reading) check_route_writes();
    const io_result opened = open_descriptor(path_.c_str(), purpose, direct());
    if (opened.error == EINVAL && direct()) refuse_direct_reads();
    if (opened.error != 0) fail_to_open(opened.error);
    existing_ = owned_descriptor{opened};
    begin_using(existing_.get());
    if (!direct()) return;
    // Some file systems accept O_DIRECT here and refuse only the reads.
    const auto first = aligned_bytes(block);
    if (read_some_at(descriptor_, {first.get(), block}, 0).error == EINVAL) refuse_direct_reads();
  }

  /// A draft of that size. Call it through `create`.
  open_file(std::string path, std::uint64_t bytes, bool replace, file_route route)
      : path_{std::move(path)}, route_{route} {
    check_route_writes();
    const int file = draft_.emplace(path_, file_draft_options{replace}).descriptor();
    if (const int code = reserve_file(file, bytes)) {
      throw file_error{"cannot create '" + path_ + "': no room for " + std::to_string(bytes) +
                           " bytes: " + text_of(code),
                       code};
    }
    begin_using(file);
  }

  static std::shared_ptr<open_file> create(const std::string& path, std::uint64_t bytes,
                                           bool replace, file_route route) {
    auto made = make_shared_in_process<open_file>(path, bytes, replace, route);
    made->created_in_.emplace();  // Only now, so that a failure above publishes nothing.
    return made;
  }

  open_file(const open_file&) = delete;
  open_file& operator=(const open_file&) = delete;

  /// Publishes a draft, unless there is a sign that it is unfinished.
  ~open_file() {
    if (draft_ && (!created_in_ || unwinding())) return;
    if (!draft_) progress_.write_failed = false;  // Whoever made that write has been told.
    report_failure_of([this] {
      if (draft_ && progress_.interrupted && !progress_.write_failed) {
        throw error{"'" + path_ +
                    "' was not saved, because an exception interrupted the work on it; call "
                    "close() to save it all the same, or discard()"};
      }
      close();
    });
  }

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] file_route route() const noexcept { return route_; }
  /// As they were when it was opened.
  [[nodiscard]] const file_facts& facts() const noexcept { return facts_; }
  [[nodiscard]] file_progress& progress() const noexcept { return progress_; }
  /// Whether it was created, and an exception is now ending the caller's scope.
  [[nodiscard]] bool unwinding() const noexcept { return created_in_ && created_in_->unwinding(); }

  void read(std::uint64_t offset, std::span<std::byte> into) const {
    const auto lock = in_use();
    const bool aligned = ((offset | into.size() | address_of(into.data())) & (block - 1)) == 0;
    if (!direct() || aligned) return read_at_least(into.size(), offset, into);
    // O_DIRECT moves whole blocks between aligned addresses.
    const std::size_t room = std::min(round_up(into.size(), block) + block, std::size_t{1} << 20U);
    const auto bounce = aligned_bytes(room);
    while (!into.empty()) {
      const std::size_t skipped = offset % block;
      const std::size_t count = std::min(into.size(), room - skipped);
      read_at_least(skipped + count, offset - skipped,
                    {bounce.get(), round_up(skipped + count, block)});
      std::memcpy(into.data(), bounce.get() + skipped, count);
      into = into.subspan(count);
      offset += count;
    }
  }

  /// Reads up to `rows` rows that follow each other in the file, into `first` and every `pitch`
  /// bytes after it. Returns how many, which is at least 1.
  [[nodiscard]] std::size_t read_some_rows(std::uint64_t offset, std::span<std::byte> first,
                                           std::size_t rows, std::size_t pitch) const {
    if (rows > 1 && !direct()) {
      const auto lock = in_use();
      const io_result got = read_some_rows_at(descriptor_, first, rows, pitch, offset);
      if (got.value >= first.size()) return got.value / first.size();
    }
    read(offset, first);  // After a failure above, this finds the exact byte.
    return 1;
  }

  /// See `page_source`.
  [[nodiscard]] file_stretch pin(std::uint64_t offset, std::size_t count,
                                 const page_pinner& pinner) const {
    const auto lock = in_use();
    return pinned_.pin(descriptor_, offset, count, pinner);
  }

  [[nodiscard]] const char* cannot_pin() const {
    const std::shared_lock lock{mutex_};
    return descriptor_ < 0 ? "the file was closed" : pinned_.obstacle(stamp_of(descriptor_));
  }

  /// Call it before a batch of writes. It refuses a file that has shrunk, because a write would
  /// lengthen that again, with zeros for what was cut off.
  void prepare_to_write(std::uint64_t offset) const {
    const auto lock = in_use();
    size_limit_ = file_size_limit();
    const file_facts now = facts_of(descriptor_);
    if (now.error == 0 && now.bytes >= facts_.bytes) return;
    progress_.write_failed = true;
    fail("write", offset, now.error);
  }

  void write(std::uint64_t offset, std::span<const std::byte> from) const {
    const auto lock = in_use();
    for (std::size_t done = 0; done < from.size();) {
      const io_result wrote = offset + done < size_limit_
                                  ? write_some_at(descriptor_, from.subspan(done), offset + done)
                                  : io_result{0, EFBIG};
      if (wrote.value == 0) {
        progress_.write_failed = true;
        fail("write", offset + done, wrote.error != 0 ? wrote.error : ENOSPC);
      }
      done += wrote.value;
    }
    if (route_ == file_route::sequential && from.size() >= large_write) {
      start_write_back(descriptor_, offset, from.size());
    }
  }

  void sync() const {
    const auto lock = in_use();
    if (draft_) {
      draft_->sync();
    } else if (const int code = sync_file(descriptor_)) {
      progress_.write_failed = true;
      throw file_error{"cannot write '" + path_ + "' to its disk: " + text_of(code), code};
    } else if (!name_synced_) {
      sync_name_once();
    }
    throw_if_incomplete();
  }

  void close() {
    const std::unique_lock lock{mutex_};
    if (descriptor_ < 0) return;
    if (draft_) return publish();
    descriptor_ = -1;
    pinned_.release();
    if (const int code = existing_.close()) {
      throw file_error{"cannot close '" + path_ + "', so writes may be lost: " + text_of(code),
                       code};
    }
    throw_if_incomplete();
  }

  void discard() {
    if (!created_in_) {
      throw std::invalid_argument{"'" + path_ +
                                  "' was opened and not created, so its writes cannot be undone"};
    }
    const std::unique_lock lock{mutex_};
    descriptor_ = -1;
    draft_.reset();
  }

 private:
  static constexpr std::size_t block = 4096;
  /// Smaller ones are left to the system, which can join them.
  static constexpr std::size_t large_write = std::size_t{256} << 10U;
  static constexpr const char* shrunk = "it has shrunk since it was opened";

  [[nodiscard]] bool direct() const noexcept { return route_ == file_route::direct; }

  static std::string text_of(int code) { return std::generic_category().message(code); }

  [[noreturn]] void fail_to_open(int code) const { throw_file_error("open", path_, code); }

  /// `code` is 0 if the file has shrunk.
  [[noreturn]] void fail(const char* verb, std::uint64_t offset, int code) const {
    throw file_error{std::string{"cannot "} + verb + " '" + path_ + "' at byte " +
                         std::to_string(offset) + ": " + (code != 0 ? text_of(code) : shrunk),
                     code != 0 ? code : EIO};
  }

  void check_route_writes() const {
    if (!direct() && route_ != file_route::mapped) return;
    throw std::invalid_argument{
        std::string{direct() ? "file_route::direct" : "file_route::mapped"} +
        " only reads; use a file_array of const elements"};
  }

  [[noreturn]] void refuse_direct_reads() const {
    throw unsupported{"'" + path_ +
                      "' is not a file that O_DIRECT can read; use file_route::cached"};
  }

  static std::unique_ptr<std::byte, free_on_heap> aligned_bytes(std::size_t count) {
    return {allocate_on_heap(count, block), free_on_heap{block}};
  }

  void begin_using(int descriptor) {
    descriptor_ = descriptor;
    facts_ = facts_of(descriptor);
    if (facts_.error != 0) fail_to_open(facts_.error);
    if (!facts_.regular) {
      throw error{"'" + path_ + "' is not a regular file; for_each_chunk reads pipes and devices"};
    }
    if (route_ == file_route::sequential) expect_sequential_reads(descriptor);
  }

  /// Whoever created the file may not have waited for its name.
  void sync_name_once() const try {
    sync_name(path_, descriptor_);
    name_synced_ = true;
  } catch (const std::system_error& failure) {
    throw_file_error("sync the folder of", path_, failure.code().value());
  }

  void publish() {
    const std::exception_ptr failure = failure_of([this] {
      throw_if_incomplete();
      draft_->publish();
    });
    descriptor_ = -1;
    draft_.reset();
    if (failure) std::rethrow_exception(failure);
  }

  void throw_if_incomplete() const {
    if (!progress_.write_failed) return;
    throw error{"a write to '" + path_ + "' failed, so it " +
                (created_in_ ? "is incomplete and is not saved" : "may be incomplete")};
  }

  /// Keeps the descriptor from being closed, and its number from being reused.
  [[nodiscard]] std::shared_lock<std::shared_mutex> in_use() const {
    std::shared_lock lock{mutex_};
    if (descriptor_ < 0) throw error{"'" + path_ + "' was closed; open it again"};
    return lock;
  }

  void read_at_least(std::size_t needed, std::uint64_t offset, std::span<std::byte> into) const {
    for (std::size_t done = 0; done < needed;) {
      std::size_t from = done;
      io_result got = read_some_at(descriptor_, into.subspan(from), offset + from);
      if (got.error == EINVAL && direct() && done % block != 0) {
        // A short read ended within a block, where a direct read cannot start.
        from -= done % block;
        got = read_some_at(descriptor_, into.subspan(from), offset + from);
      }
      if (from + got.value <= done) fail_to_read(offset + done, got.error);
      done = from + got.value;
    }
  }

  /// `code` is 0 if the read gave nothing new.
  [[noreturn]] void fail_to_read(std::uint64_t offset, int code) const {
    const bool refused = direct() && (code == 0 || code == EINVAL);
    if (refused && facts_of(descriptor_).bytes > offset) refuse_direct_reads();
    fail("read", offset, refused ? 0 : code);
  }

  std::string path_;
  file_route route_;
  owned_descriptor existing_;
  std::optional<file_draft> draft_;
  int descriptor_ = -1;  // That of `existing_` or of `draft_`, until it is closed.
  std::optional<unwinding_check> created_in_;
  file_facts facts_;
  mutable std::shared_mutex mutex_;
  mutable file_progress progress_;
  mutable pinned_pages pinned_;
  mutable std::atomic<std::uint64_t> size_limit_{0};
  mutable std::atomic<bool> name_synced_{false};
};

}  // namespace seam::detail
