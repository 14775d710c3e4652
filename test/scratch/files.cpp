#include <sys/stat.h>

#include "support/file_cases.hpp"

namespace seam::test::files {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("a file's failures are exceptions") { file_failures_name_the_path_and_offset(host{}); }

TEST_CASE("a file that cannot be the array is refused, and left as it was") {
  const temporary_folder folder;
  const std::string path = folder.path("old");
  folder.write("old", "0123456789");
  CHECK_THROWS_WITH(file_array<const int>(path, 3, 2), ContainsSubstring("has 10 bytes"));
  CHECK_THROWS_AS(file_array<const int>(path, SIZE_MAX, 1), error);
  CHECK_THROWS_WITH(file_array<const int>{path}, ContainsSubstring("inside an element"));
  CHECK_THROWS_WITH(file_array<int>::create(path, 1), ContainsSubstring("it exists"));
  CHECK_THROWS_AS(file_array<int>::create(path, SIZE_MAX / 2, {.replace = true}),
                  std::bad_array_new_length);
  CHECK_THROWS_AS(file_array<char>(path, file_route::direct), std::invalid_argument);
  CHECK_THROWS_AS(file_array<char>::create(folder.path("new"), 1, {.route = file_route::direct}),
                  std::invalid_argument);
  CHECK_THROWS_WITH(file_array<const char>{folder.path("none")},
                    ContainsSubstring("none': No such"));
  REQUIRE(::mkfifo(folder.path("pipe").c_str(), 0600) == 0);
  CHECK_THROWS_WITH(file_array<const char>{folder.path("pipe")},
                    ContainsSubstring("not a regular"));
  CHECK(folder.read("old") == "0123456789");
  {
    const size_limit full{1 << 20};
    CHECK_THROWS_WITH(file_array<int>::create(folder.path("large"), 1 << 20),
                      ContainsSubstring("large"));
    CHECK_THROWS_AS(file_array<int>::create(path, 1 << 20, {.replace = true}), error);
  }
  CHECK_THROWS_AS(file_array<int>::create(folder.path("pipe"), 1, {.replace = true}), error);
  CHECK(folder.file_count() == 2);
  const file_array<const char> old{path};

  const auto replaced = file_array<char>::create(path, 2, {.offset = 1, .replace = true});
  seam::copy(std::string{"ab"}, replaced);
  replaced.sync();
  replaced.close();
  CHECK(folder.read("old") == std::string{"\0ab", 3});
  std::string before(10, ' ');
  seam::copy(old, before);
  CHECK(before == "0123456789");
}

TEST_CASE("the direct route reads any range") {
  const temporary_folder folder;
  const std::string path = folder.path("numbers");
  constexpr std::size_t count = 700'001;
  seam::copy(counting(count), file_array<int>::create(path, count, {.offset = 5}));
  std::optional<file_array<const int>> file;
  try {
    file.emplace(path, 5, count, file_route::direct);
  } catch (const unsupported& lack) {
    SKIP(lack.what());
  }
  CHECK(file->route() == file_route::direct);
  for (const auto& [first, length] :
       {std::pair<int, std::size_t>{0, count}, {1022, 2}, {700'000, 1}}) {
    buffer<int, host> data{length, host{}};
    seam::copy(file->slice(first, length), data);
    CHECK(bool{contents(data) == counting(length, first)});
  }
  std::filesystem::resize_file(path, 5000);
  std::vector<int> values(2000);
  CHECK_THROWS_WITH(seam::copy(file->slice(0, 2000), values), ContainsSubstring("at byte 5000"));
}

TEST_CASE("one file is copied to another, or to other bytes of itself") {
  const temporary_folder folder;
  constexpr std::size_t count = 600'000;
  const auto first = file_array<int>::create(folder.path("first"), count, {.offset = 1});
  file_array<int>::create(folder.path("second"), count).close();
  const file_array<int> second{folder.path("second"), file_route::sequential};
  CHECK(second.route() == file_route::sequential);
  seam::copy(counting(count), first);
  seam::copy(first, second);
  second.sync();
  std::vector<int> values(count);
  seam::copy(second, values);
  CHECK(bool{values == counting(count)});

  const file_array<const int> again{second.path()};
  CHECK_THROWS_WITH(seam::copy(again.slice(0, 2), second.slice(1, 2)),
                    ContainsSubstring("overlap"));
  const auto corner = second.slice(0, 6);
  const auto column = [&](std::size_t at) { return corner.slice(box<2>{{2, 3}, {0, at}, {2, 1}}); };
  seam::copy(column(0), column(2));
  values.resize(6);
  seam::copy(corner, values);
  CHECK(values == std::vector{0, 1, 0, 3, 4, 3});
}

TEST_CASE("long rows with a halo are read from a file, up to where it was cut") {
  const temporary_folder folder;
  const std::string path = folder.path("image");
  constexpr std::size_t rows = 300;
  constexpr std::size_t columns = 600;
  const std::vector<int> image = counting(rows * columns);
  seam::copy(image, file_array<int>::create(path, image.size(), {.route = file_route::sequential}));
  const file_array<int> file{path};
  const auto tiles = tiling<2>{{rows, columns}, {rows, columns}}.with_halo({1, 2}, boundary::wrap);
  const auto pulled = [&](const auto& source) {
    scratchpad pad{source, tiles, 1, host{}};
    return contents(pad.pull(0).get().map(read_only));
  };
  CHECK(bool{pulled(file) == pulled(image)});
  std::filesystem::resize_file(path, 100'001);
  CHECK_THROWS_WITH(pulled(file), ContainsSubstring("at byte 100001"));
}

TEST_CASE("a pipeline knows two arrays in one file") {
  const temporary_folder folder;
  const std::string path = folder.path("numbers");
  seam::copy(counting(20), file_array<int>::create(path, 20));
  const file_array<int> output{path};
  const file_array<const int> input{path};
  const tiling<1> tiles{10, 4};
  const auto run = [&](std::size_t from, std::size_t to) {
    const auto source = input.slice(from, 10);
    const auto target = output.slice(to, 10);
    for_each_tile(
        host{}, tile_input{source, tiles}, tile_output{target, tiles},
        [](auto& in, auto& out) { seam::copy(lend(in, read_only), lend(out, overwrite)); });
  };
  CHECK_THROWS_AS(run(0, 1), std::invalid_argument);
  run(0, 0);
  run(0, 10);
  std::vector<int> second(10);
  seam::copy(input.slice(10, 10), second);
  CHECK(second == counting(10));
}

}  // namespace seam::test::files
