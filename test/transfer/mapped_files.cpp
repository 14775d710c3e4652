// `file_route::mapped`. Built twice: against the stand-in, and by nvcc for a GPU.
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "support/cuda_rig.hpp"
#include "support/temporary_folder.hpp"
#include "transfer/scattered_cases.hpp"

namespace seam::test::transfers::mapped_files {

using Catch::Matchers::ContainsSubstring;
using ints = buffer<int, cuda_device>;
using weights = file_array<const int>;

/// 2 MiB and a part of a page.
constexpr std::size_t count = (std::size_t{1} << 19U) + 3;

/// Writes over the file where it is, so that it keeps its inode.
void write(const std::string& path, const std::vector<int>& values,
           std::ios::openmode how = std::ios::trunc) {
  std::ofstream{path, std::ios::binary | how}.write(
      reinterpret_cast<const char*>(values.data()),
      static_cast<std::streamsize>(values.size() * sizeof(int)));
}

/// How many mappings of the file this process has.
std::size_t mappings_of(const std::string& path) {
  std::ifstream maps{"/proc/self/maps"};
  std::size_t found = 0;
  for (std::string line; std::getline(maps, line);) found += line.ends_with(path);
  return found;
}

/// Copies once the file's last change is old enough for the mapped route. With Catch2's macros in a
/// member of the fixture, nvcc 13.0 never finishes compiling.
void load_into(const weights& file, const device_slice<int, cuda_device>& into,
               const cuda_device& policy) {
  while (std::string{route_of(file, into).reason}.find("just changed") != std::string::npos) {
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
  const std::size_t staged = default_engine(policy).status().staged;
  copy_async(file, into).wait();
  const route_info taken = route_of(file, into);
  if (std::string{taken.reason}.find("cannot pin this file") != std::string::npos)
    SKIP(taken.reason);
  CHECK(taken.route == copy_route::direct);
  CHECK(default_engine(policy).status().staged == staged);
}

struct fixture {
  fixture() { write(path, counting(count)); }

  void load(const weights& file) { load_into(file, data.slice(0, count), rig.policy); }

  cuda_device_rig rig;
  temporary_folder folder;
  std::string path = folder.path("weights");
  ints data{count, rig.policy};
};

TEST_CASE_METHOD(fixture, "a spilling buffer maps its file once it is fetched again", "[mapped]") {
  const weights file{path};
  CHECK(file.mapped().slice(0, 1).as_bytes().route() == file_route::mapped);
  CHECK(weights{path, file_route::sequential}.mapped().route() == file_route::sequential);
  load(weights{path}.mapped());  // From now on the file is old enough.
  for (const std::size_t limit : {file.size_bytes(), 2 * file.size_bytes()}) {
    const spilling memory{rig.policy, {.pinned_limit = limit}};
    const buffer<int, spilling<cuda_device>> backed{backed_by, file, memory};
    for (const std::size_t fetch : {1U, 2U, 3U}) {
      memory.evict_all();
      lend(backed, read_only).give_back();
      const bool is_mapped = fetch > 1 && limit > file.size_bytes();
      CHECK(mappings_of(path) == (is_mapped ? 1 : 0));
      CHECK(memory.stats().mapped_bytes == (is_mapped ? file.size_bytes() : 0));
      check_same(contents(backed), counting(count));
    }
  }
}

TEST_CASE_METHOD(fixture, "a mapped file stays pinned until it is closed", "[mapped]") {
  const weights file{path, file_route::mapped};
  load(file);
  check_same(contents(data), counting(count));
  load_into(file.slice(5, count - 5), data.slice(0, count - 5), rig.policy);
  check_same(contents(data.map(read_only, 0, count - 5)), counting(count - 5, 5));
  CHECK(mappings_of(path) == 1);
  CHECK_THAT(route_of(file.slice(0, 9), data.slice(0, 9)).reason, ContainsSubstring("under 1 MiB"));
  file.close();
  CHECK(mappings_of(path) == 0);
  CHECK_THROWS_WITH(seam::copy(file, data), ContainsSubstring("was closed"));
  CHECK_THROWS_AS(file_array<int>(path, file_route::mapped), std::invalid_argument);
}

TEST_CASE_METHOD(fixture, "a mapped file that changes gives its new bytes, or an error",
                 "[mapped]") {
  const weights file{path, file_route::mapped};
  load(file);
  for (const auto how : {std::ios::trunc, std::ios::in}) {
    const int first = how == std::ios::trunc ? 7 : 9;
    write(path, counting(count, first), how);
    seam::copy(file, data);
    check_same(contents(data), counting(count, first));
    seam::fill(data, 0);
    load(file);
    check_same(contents(data), counting(count, first));
    CHECK(mappings_of(path) == 1);
  }
  std::filesystem::resize_file(path, GENERATE(0U, 4 * count - 4));
  if (GENERATE(false, true)) std::this_thread::sleep_for(std::chrono::milliseconds{50});
  CHECK_THROWS_WITH(seam::copy(file, data), ContainsSubstring("has shrunk"));
  const auto again = copy_async(file, data);
  CHECK_THROWS_WITH(lend(data, read_only), ContainsSubstring("has shrunk"));
}

TEST_CASE_METHOD(fixture, "a copy of a mapped file crosses its segments", "[mapped]") {
  constexpr std::size_t segment = std::size_t{64} << 20U;
  const std::string large = folder.path("large");
  constexpr std::size_t start = segment - count / 2 * sizeof(int);
  seam::copy(counting(count, 3), file_array<int>::create(large, count, {.offset = start}));
  const weights file{large, start, count, file_route::mapped};
  load(file);
  check_same(contents(data), counting(count, 3));
}

TEST_CASE_METHOD(fixture, "the process pins no more of its files than its limit", "[mapped]") {
  struct limit {
    explicit limit(const char* bytes) { ::setenv("SEAM_MAPPED_LIMIT", bytes, 1); }
    ~limit() { ::unsetenv("SEAM_MAPPED_LIMIT"); }
  } const one_file{"3000000"};
  const std::string other_path = folder.path("other");
  write(other_path, counting(count, 1));
  const weights file{path, file_route::mapped};
  const weights other{other_path, file_route::mapped};
  load(file);
  load(other);
  check_same(contents(data), counting(count, 1));
  CHECK(mappings_of(path) == 0);
  CHECK(mappings_of(other_path) == 1);

  const limit no_file{"1000"};
  CHECK_THAT(route_of(file, data).reason, ContainsSubstring("SEAM_MAPPED_LIMIT"));
  seam::copy(file, data);
  check_same(contents(data), counting(count));
}

TEST_CASE_METHOD(fixture, "beside a channel, unpinning a mapped file is put off", "[mapped]") {
  const weights file{path, file_route::mapped};
  load(file);
  {
    const detail::release_hold as_by_a_channel;
    file.close();
    CHECK(mappings_of(path) == 1);
  }
  CHECK(mappings_of(path) == 0);
}

}  // namespace seam::test::transfers::mapped_files
