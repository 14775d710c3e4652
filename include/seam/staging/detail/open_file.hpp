#pragma once

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include <seam/core/detail/heap_storage.hpp>
#include <seam/core/error.hpp>
#include <seam/core/error_handler.hpp>
#include <seam/core/size.hpp>
#include <seam/platform/descriptors.hpp>
#include <seam/platform/fork.hpp>
#include <seam/staging/file_route.hpp>

namespace seam::detail {

/// The file of a `file_array`. Any thread may read and write it, and every failure names it.
class open_file {
 public:
  open_file(std::string path, open_for purpose, file_route route)
      : path_{std::move(path)}, route_{route} {
    if (direct() && purpose != open_for::reading) {
      throw std::invalid_argument{
          "file_route::direct only reads; use a file_array of const elements"};
    }
    const io_result opened = open_descriptor(path_.c_str(), purpose, direct());
    if (opened.error == EINVAL && direct()) {
      throw unsupported{"'" + path_ +
                        "' is not a file that O_DIRECT can read; use file_route::cached"};
    }
    if (opened.error == EEXIST) {
      throw error{"cannot create '" + path_ + "': it exists; remove it, or set `replace`"};
    }
    if (opened.error != 0) throw error{"cannot open '" + path_ + "': " + text_of(opened.error)};
    descriptor_ = static_cast<int>(opened.value);
    facts_ = facts_of(descriptor_);
    if (route == file_route::sequential) expect_sequential_reads(descriptor_);
    if (facts_.regular) return;
    close_file(descriptor_);
    throw error{"'" + path_ + "' is not a regular file; for_each_chunk reads pipes and devices"};
  }

  open_file(const open_file&) = delete;
  open_file& operator=(const open_file&) = delete;

  /// Whoever made a write that failed has been told.
  ~open_file() {
    write_failed_ = false;
    report_failure_of([this] { close(); });
  }

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] file_route route() const noexcept { return route_; }
  /// As they were when it was opened.
  [[nodiscard]] const file_facts& facts() const noexcept { return facts_; }

  /// A new file of that size. An old one is replaced only once there is room for the new one, and
  /// whoever has it open still reads its old contents.
  static std::shared_ptr<open_file> create(const std::string& path, std::uint64_t bytes,
                                           bool replace, file_route route) {
    const std::string target = replace ? resolved_path(path) : path;
    const std::string draft = replace ? draft_path(target) : path;
    auto made = make_shared_in_process<open_file>(draft, open_for::creating, route);
    int code = reserve_file(made->descriptor_, bytes);
    if (code == 0 && replace) code = replace_file(draft.c_str(), target.c_str());
    if (code != 0) {
      remove_file(draft.c_str());
      throw error{"cannot make '" + path + "' a file of " + std::to_string(bytes) +
                  " bytes: " + text_of(code)};
    }
    made->path_ = path;
    made->facts_.bytes = bytes;
    return made;
  }

  void read(std::uint64_t offset, std::span<std::byte> into) const {
    const auto lock = in_use();
    const bool aligned = ((offset | into.size() | address_of(into.data())) & (block - 1)) == 0;
    if (!direct() || aligned) return read_at_least(into.size(), offset, into);
    // O_DIRECT moves whole blocks between aligned addresses.
    const std::size_t room = smaller(round_up(into.size(), block) + block, std::size_t{1} << 20U);
    const std::unique_ptr<std::byte, free_on_heap> bounce{allocate_on_heap(room, block),
                                                          free_on_heap{block}};
    while (!into.empty()) {
      const std::size_t skipped = offset % block;
      const std::size_t count = smaller(into.size(), room - skipped);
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

  /// Call it before writing: a write would lengthen the file again, with zeros for what was cut
  /// off.
  void refuse_if_shrunk(std::uint64_t offset) const {
    const auto lock = in_use();
    if (facts_of(descriptor_).bytes >= facts_.bytes) return;
    write_failed_ = true;
    fail("write", offset, shrunk);
  }

  void write(std::uint64_t offset, std::span<const std::byte> from) const {
    const auto lock = in_use();
    for (std::size_t done = 0; done < from.size();) {
      const io_result wrote = write_some_at(descriptor_, from.subspan(done), offset + done);
      if (wrote.value == 0) {
        write_failed_ = true;
        fail("write", offset + done, text_of(wrote.error != 0 ? wrote.error : ENOSPC));
      }
      done += wrote.value;
    }
    if (route_ == file_route::sequential && from.size() >= large_write) {
      start_write_back(descriptor_, offset, from.size());
    }
  }

  void sync() const {
    const auto lock = in_use();
    if (const int code = sync_file(descriptor_)) {
      write_failed_ = true;
      throw error{"cannot write '" + path_ + "' to its disk: " + text_of(code)};
    }
    throw_if_incomplete();
  }

  void close() {
    const std::unique_lock lock{mutex_};
    if (descriptor_ < 0) return;
    if (const int code = close_file(std::exchange(descriptor_, -1))) {
      throw error{"cannot close '" + path_ + "', so writes may be lost: " + text_of(code)};
    }
    throw_if_incomplete();
  }

 private:
  static constexpr std::size_t block = 4096;
  /// Smaller ones are left to the system, which can join them.
  static constexpr std::size_t large_write = std::size_t{256} << 10U;
  static constexpr const char* shrunk = "it has shrunk since it was opened";

  [[nodiscard]] bool direct() const noexcept { return route_ == file_route::direct; }

  static std::string text_of(int code) { return std::generic_category().message(code); }

  [[noreturn]] void fail(const char* verb, std::uint64_t offset, const std::string& cause) const {
    throw error{std::string{"cannot "} + verb + " '" + path_ + "' at byte " +
                std::to_string(offset) + ": " + cause};
  }

  void throw_if_incomplete() const {
    if (write_failed_) throw error{"a write to '" + path_ + "' failed, so it may be incomplete"};
  }

  /// Keeps the descriptor from being closed, and its number from being reused.
  [[nodiscard]] std::shared_lock<std::shared_mutex> in_use() const {
    std::shared_lock lock{mutex_};
    if (descriptor_ < 0) throw error{"'" + path_ + "' was closed; open it again"};
    return lock;
  }

  void read_at_least(std::size_t needed, std::uint64_t offset, std::span<std::byte> into) const {
    for (std::size_t done = 0; done < needed;) {
      // A direct read that ends within a block has met the end, and could not be continued.
      const io_result got = direct() && done % block != 0
                                ? io_result{}
                                : read_some_at(descriptor_, into.subspan(done), offset + done);
      if (got.value == 0) {
        fail("read", offset + done, got.error != 0 ? text_of(got.error) : shrunk);
      }
      done += got.value;
    }
  }

  std::string path_;
  file_route route_;
  int descriptor_ = -1;
  file_facts facts_;
  mutable std::shared_mutex mutex_;
  mutable std::atomic<bool> write_failed_{false};
};

}  // namespace seam::detail
