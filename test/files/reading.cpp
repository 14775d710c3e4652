// Opens and reads that do less than was asked.
#include <fcntl.h>

#include <csignal>
#include <optional>
#include <thread>

#include "files/odd_file_system.hpp"

namespace seam::test::reading {

TEST_CASE("a leased file opens once its holder lets go") {
  const temporary_folder folder;
  const std::string path = folder.path("data");
  folder.write("data", "old");
  const int held = ::open(path.c_str(), O_RDWR);
  if (::fcntl(held, F_SETLEASE, F_WRLCK) != 0) {
    ::close(held);
    SKIP("this file system has no leases");
  }
  const auto handler = std::signal(SIGIO, SIG_IGN);
  std::jthread holder{[held](const std::stop_token& stop) {
    while (::fcntl(held, F_GETLEASE) == F_WRLCK && !stop.stop_requested())
      std::this_thread::yield();
    ::close(held);
  }};
  SECTION("to be read") { CHECK(file_array<const char>{path}.size() == 3); }
  SECTION("to be changed") { CHECK(file_array<char>{path}.size() == 3); }
  SECTION("to be replaced") {
    draft_of(path, "new").close();
    CHECK(folder.read("data") == "new");
  }
  holder = {};
  std::signal(SIGIO, handler);
}

struct numbers {
  numbers() { seam::copy(counting(count), file_array<int>::create(path, count)); }

  [[nodiscard]] file_array<const int> open(file_route route) const try {
    return file_array<const int>{path, route};
  } catch (const unsupported& lack) {
    SKIP(lack.what());
    throw;
  }

  static constexpr std::size_t count = 10'001;
  temporary_folder folder;
  std::string path = folder.path("numbers");
};

TEST_CASE_METHOD(numbers, "short reads are continued, on the direct route too") {
  const auto file = open(GENERATE(file_route::cached, file_route::direct));
  const odd_file_system system{{.longest_read = GENERATE(4096U, 4608U, 5001U)}};
  std::vector<int> values(count - 7);
  seam::copy(file.slice(7, values.size()), values);
  CHECK(bool{values == counting(values.size(), 7)});
}

TEST_CASE_METHOD(numbers, "direct reads that are refused give unsupported") {
  const auto file = open(file_route::direct);
  const odd_file_system system{{.no_direct_reads = true}};
  CHECK_THROWS_AS(file_array<const int>(path, file_route::direct), unsupported);
  buffer<int, host> data{count, host{}};
  CHECK_THROWS_AS(seam::copy(file, data), unsupported);
  seam::copy(file_array<const int>{path}, data);
  CHECK(bool{contents(data) == counting(count)});
}

}  // namespace seam::test::reading
