#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "arrays/stores.hpp"
#include "support/temporary_folder.hpp"

namespace seam::test::npy_files {

using Catch::Matchers::ContainsSubstring;

/// The calls that this process has made to read, "syscr:", or to write, "syscw:". It is 0 where the
/// system does not count them.
std::size_t calls(const std::string& kind) {
  std::ifstream counts{"/proc/self/io"};
  std::string name;
  for (std::size_t count = 0; counts >> name >> count;) {
    if (name == kind) return count;
  }
  return 0;
}

TEST_CASE("a created .npy appears only when it is finished") {
  const temporary_folder folder;
  const std::string path = folder.path("a.npy");
  const auto values = numbered(24);
  SECTION("at close") {
    const auto made = create_npy<int>(path, {2, 3, 4});
    const auto pending = copy_async(values, made);
    CHECK(!std::filesystem::exists(path));
    made.close();
    const npy_info info = inspect_npy(path);
    CHECK(info.shape == std::vector<std::size_t>{2, 3, 4});
    CHECK(info.offset % 64 == 0);
    const auto opened = open_npy<const int, 3>(path);
    CHECK(!opened.converts());
    std::vector<int> back(24);
    copy(opened, back);
    CHECK(back == values);
    CHECK_THROWS_WITH(create_npy<int>(path, {1}), ContainsSubstring("exists"));
    create_npy<int>(path, {1}, {.replace = true}).close();
    CHECK(inspect_npy(path).shape.size() == 1);
  }
  SECTION("never after an exception, though a box of it lives on") {
    std::optional<array_box<int>> part;
    try {
      const auto made = create_npy<int>(path, {24});
      part = made.slice(box<1>{24, 0, 2});
      throw std::range_error{""};
    } catch (const std::range_error&) {
      CHECK(part->size() == 2);
    }
    const error_handler before = set_error_handler([](const std::exception&) noexcept {});
    part.reset();
    set_error_handler(before);
    CHECK(folder.file_count() == 0);
  }
  SECTION("never after discard, or with an offset") {
    create_npy<int>(path, {24}).discard();
    CHECK_THROWS_AS(create_npy<int>(path, {24}, {.offset = 8}), std::invalid_argument);
    CHECK(folder.file_count() == 0);
  }
}

TEST_CASE("a created .npy joins the rows of narrow tiles") {
  const temporary_folder folder;
  const std::string path = folder.path("a.npy");
  const coordinates<3> extents{20, 70, 90};
  auto values = numbered(detail::volume(extents));
  std::vector<int> back(values.size());
  std::optional made{create_npy<int>(path, extents)};
  const std::size_t before = calls("syscw:");
  const tiling<3> tiles{extents, {8, 32, 32}};
  copy_tiles(host{}, {values, tiles}, {*made, tiles});
  CHECK(calls("syscw:") - before < 100);  // Of 4,200 rows. A sanitizer makes some writes too.

  // These rows wait for neighbours that never come, and a long write then covers some of them.
  const box<3> part{extents, {0, 0, 5}, {20, 70, 3}};
  copy(std::vector<int>(4200, -1), made->slice(part));
  copy(std::span{values}.first(9000), made->slice(box<1>{values.size(), 0, 9000}));
  for (std::size_t row = 100; row < 1400; ++row) std::fill_n(&values[row * 90 + 5], 3, -1);
  SECTION("a read sees them") {
    copy(*made, back);
    CHECK(back == values);
  }
  SECTION("close writes them") {
    made->close();
    CHECK_THROWS_WITH(copy(std::vector<int>(4200), made->slice(part)), ContainsSubstring("closed"));
  }
  SECTION("so does the last handle") {}
  made.reset();
  copy(open_npy<const int, 3>(path), back);
  CHECK(back == values);
}

TEST_CASE("a .npy is changed in place only if it needs no conversion") {
  const temporary_folder folder;
  const std::string path = folder.path("a.npy");
  copy(numbered(6), create_npy<int>(path, {2, 3}));
  const auto reader = open_npy<const int, 2>(path);
  const auto pending =
      copy_async(std::vector{8, 9}, open_npy<int, 2>(path).slice(box<2>{{2, 3}, {0, 1}, {2, 1}}));
  std::vector<int> back(6);
  copy(reader, back);
  CHECK(back == std::vector{1, 8, 3, 4, 9, 6});
  folder.write("f.npy", awkward_npy({2, 2, 2}));
  CHECK_THROWS_WITH((open_npy<int, 3>(folder.path("f.npy"))),
                    ContainsSubstring(">i4 and shape (2, 2, 2) in Fortran order"));
}

TEST_CASE("a Fortran-order .npy serves boxes, blocks and tiles, in few reads") {
  const temporary_folder folder;
  const coordinates<3> extents{530, 19, 23};  // Several blocks along each axis.
  const auto values = numbered(detail::volume(extents));
  folder.write("f.npy", awkward_npy(extents));
  const auto array = open_npy<const int, 3>(folder.path("f.npy"));
  CHECK(array.converts());

  const std::size_t before = calls("syscr:");
  std::vector<int> all(values.size());
  const tiling<3> tiles{extents, {100, 8, 9}};
  copy_tiles(host{}, {array, tiles.with_halo({2, 1, 3})}, {all, tiles});
  CHECK(all == values);
  CHECK(calls("syscr:") - before < values.size() / 100);

  const box<3> part{extents, {509, 3, 5}, {6, 15, 14}};
  std::vector<int> some(array.slice(part).size());
  copy_async(array.slice(part), some).wait();
  CHECK(some == elements_of(values, part));
  some.resize(4);
  copy(indexed(array, std::vector{5000, 1}, 2), some);
  CHECK(some == std::vector{10001, 10002, 3, 4});

  SECTION("a write to the file is seen") {
    const file_array<char> raw{folder.path("f.npy")};
    const auto pending = copy_async(std::vector<char>(4), raw.slice(raw.size() - 4, 4));
    copy(array.slice(box<1>{array.size(), array.size() - 4, 4}), some);
    CHECK(some.back() == 0);
  }
  SECTION("a closed file is not served from the cache") {
    array.close();
    CHECK_THROWS_WITH(copy(array, all), ContainsSubstring("was closed"));
  }
}

TEST_CASE("a Fortran-order .npy refuses a wrong box, and speaks of no chunks when it shrinks") {
  const temporary_folder folder;
  folder.write("f.npy", awkward_npy({2, 3, 4}));
  const auto array = open_npy<const int, 3>(folder.path("f.npy"));
  CHECK_THROWS_WITH(array.slice(box<3>{{4, 3, 2}, {0, 0, 0}, {1, 1, 1}}),
                    ContainsSubstring("extents are {2, 3, 4}"));
  std::filesystem::resize_file(folder.path("f.npy"), 80);
  std::vector<int> all(array.size());
  CHECK_THROWS_WITH(copy(array, all), ContainsSubstring("f.npy") && !ContainsSubstring("chunk"));
}

TEST_CASE("a .npy header is read as Python would, and checked against the file") {
  const temporary_folder folder;
  const auto inspect = [&](const std::string& bytes) {
    folder.write("a.npy", bytes);
    return inspect_npy(folder.path("a.npy"));
  };
  const auto with_shape = [](const std::string& shape) {
    return npy_bytes("{'descr': '<u2', 'fortran_order': False, 'shape': " + shape + "}", "abcd");
  };
  const npy_info loose =
      inspect(npy_bytes("{\"shape\":(1L,2L,),\n\"descr\":\"u1\" , 'fortran_order':True}", "abc"));
  CHECK(loose.shape == std::vector<std::size_t>{1, 2});
  CHECK((loose.fortran_order && loose.dtype == "u1"));

  const std::string good = with_shape("(2,)");
  for (std::size_t length = 0; length < good.size(); ++length) {
    CHECK_THROWS_AS(inspect(good.substr(0, length)), error);
  }
  CHECK_THROWS_WITH(inspect(with_shape("(3,)")), ContainsSubstring("6 bytes, but only 4"));
  CHECK_THROWS_WITH(inspect(with_shape("(4294967296, 4294967296)")), ContainsSubstring("no file"));
  for (const char* const shape :
       {"(-1,)", "(1 1)", "(1.0,)", "(99999999999999999999,)", "(1,), 'shape': (1,)", "(1,)} x"}) {
    CHECK_THROWS_WITH(inspect(with_shape(shape)), ContainsSubstring("damaged"));
  }
  CHECK_THROWS_WITH(inspect(npy_bytes("{'descr': 'u1', 'shape': ()}", "a")),
                    ContainsSubstring("fortran_order"));
  CHECK_THROWS_WITH(inspect(std::string{good}.replace(6, 1, "\4")), ContainsSubstring("version 4"));
  CHECK_THROWS_WITH(inspect(std::string{good}.replace(6, 1, "\2")), ContainsSubstring("claims"));
}

}  // namespace seam::test::npy_files
