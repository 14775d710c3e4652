#include "cuda/files/scratch_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <system_error>
#include <vector>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace seam::bench {
namespace {

constexpr std::size_t block_words = (std::size_t{4} << 20U) / sizeof(word);

[[noreturn]] void fail(const std::string& call, int code = errno) {
  throw std::system_error{code, std::generic_category(), call};
}

/// Repeats `pread` or `pwrite` until all the bytes have moved.
template <class Call, class Bytes>
void move_all(const char* name, Call call, int file, std::size_t offset, Bytes rest) {
  while (!rest.empty()) {
    const ssize_t moved = call(file, rest.data(), rest.size(), static_cast<off_t>(offset));
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) fail(name, moved < 0 ? errno : ENODATA);
    rest = rest.subspan(static_cast<std::size_t>(moved));
    offset += static_cast<std::size_t>(moved);
  }
}

void write_noise(const std::string& path) {
  const descriptor file{path, O_WRONLY | O_CREAT | O_TRUNC};
  file.reserve(file_bytes);
  std::vector<word> block(block_words);
  for (std::size_t at = 0; at < file_words; at += block_words) {
    for (std::size_t i = 0; i < block_words; ++i) block[i] = noise(at + i);
    file.write(at, block);
  }
  // Dirty pages cannot be dropped, and writing them back would disturb the first rows.
  if (fdatasync(file.get()) != 0) fail("fdatasync");
}

}  // namespace

descriptor::descriptor(const std::string& path, int flags)
    : number_{open(path.c_str(), flags | O_CLOEXEC, 0600)} {
  if (number_ >= 0) return;
  const int code = errno;
  fail("open " + path, code);
}

descriptor::~descriptor() { close(number_); }

void descriptor::read(std::size_t first, std::span<word> into) const {
  move_all("pread", pread, number_, first * sizeof(word), std::as_writable_bytes(into));
}

void descriptor::write(std::size_t first, std::span<const word> from) const {
  move_all("pwrite", pwrite, number_, first * sizeof(word), std::as_bytes(from));
}

void descriptor::reserve(std::size_t bytes) const {
  const auto size = static_cast<off_t>(bytes);
  if (fallocate(number_, 0, 0, size) == 0) return;
  if (errno != EOPNOTSUPP || ftruncate(number_, size) != 0) fail("fallocate");
}

scratch_file::scratch_file()
    : folder_{(std::filesystem::temp_directory_path() / "seam-bench-XXXXXX").string()} {
  if (mkdtemp(folder_.data()) == nullptr) fail("mkdtemp");
  path_ = folder_ + "/words";
}

scratch_file::~scratch_file() {
  remove();
  rmdir(folder_.c_str());
}

void scratch_file::remove() const { unlink(path_.c_str()); }

void scratch_file::load_pages() const {
  const descriptor file{path_, O_RDONLY};
  std::vector<word> block(block_words);
  for (std::size_t at = 0; at < file_words; at += block_words) file.read(at, block);
}

void scratch_file::drop_pages() const {
  const descriptor file{path_, O_RDONLY};
  if (const int code = posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED)) {
    fail("posix_fadvise", code);
  }
  if (cached_share() < 0.01) return;
  throw std::runtime_error{"the file stays in the page cache; set TMPDIR to a folder on a disk"};
}

double scratch_file::cached_share() const {
  const descriptor file{path_, O_RDONLY};
  std::vector<unsigned char> pages(file_bytes / static_cast<std::size_t>(sysconf(_SC_PAGESIZE)));
  void* const start = mmap(nullptr, file_bytes, PROT_READ, MAP_SHARED, file.get(), 0);
  if (start == MAP_FAILED) fail("mmap");
  const int code = mincore(start, file_bytes, pages.data()) == 0 ? 0 : errno;
  munmap(start, file_bytes);
  if (code != 0) fail("mincore", code);
  const auto cached = std::ranges::count_if(pages, [](unsigned page) { return (page & 1U) != 0; });
  return static_cast<double>(cached) / static_cast<double>(pages.size());
}

bool scratch_file::holds(word addend) const {
  if (std::filesystem::file_size(path_) != file_bytes) return false;
  const descriptor file{path_, O_RDONLY};
  std::vector<word> block(block_words);
  word differences = 0;
  for (std::size_t at = 0; at < file_words; at += block_words) {
    file.read(at, block);
    for (std::size_t i = 0; i < block_words; ++i)
      differences |= block[i] ^ (noise(at + i) + addend);
  }
  return differences == 0;
}

const scratch_file& noise_file() {
  static const scratch_file file;
  [[maybe_unused]] static const bool written = (write_noise(file.path()), true);
  return file;
}

}  // namespace seam::bench
