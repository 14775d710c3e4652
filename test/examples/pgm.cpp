#include "support/pgm.hpp"

#include "support/temporary_folder.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace pgm_test {

using namespace seam::examples;
using Catch::Matchers::ContainsSubstring;

TEST_CASE("PGM headers are read however they are spaced", "[pgm]") {
  const std::string headers[] = {
      "P5\n3 2\n255\n",          "P5 3 2 255 ",
      "P5\r\n3 2\r\n255\r\n",    "P5\r3 2\r255\r",
      "P5\n\n\t003\f\v2  255\n", "P5#a\n3#b 9\r2\n# c\n#\n255#d\n",
  };
  // Pixels that look like header text must stay pixels.
  for (const std::string pixels : {"abcdef", "\n #\r\t\n", "123456"}) {
    for (const std::string& header : headers) {
      CAPTURE(header, pixels);
      const pgm_header found = parse_pgm(header + pixels, "image");
      CHECK(found.columns == 3);
      CHECK(found.rows == 2);
      CHECK(found.max_value == 255);
      CHECK(found.pixel_offset == header.size());
    }
  }
}

TEST_CASE("stray blanks around the pixels do not shift them", "[pgm]") {
  CHECK(parse_pgm("P5 2 1 9\nab\n", "image").pixel_offset == 9);
  CHECK(parse_pgm("P5 2 1 9 \nab", "image").pixel_offset == 10);
  CHECK(parse_pgm("P5 2 1 9\r\nab\r\n", "image").pixel_offset == 10);
}

TEST_CASE("a bad PGM file is refused with the cause", "[pgm]") {
  const std::pair<std::string_view, std::string> cases[] = {
      {"", "is empty"},
      {"hello", "does not start with P5"},
      {"P2 1 1 255 7", "plain-text"},
      {"P6 1 1 255 abc", "colour"},
      {"\x89PNG\r\n", "PNG"},
      {"P5 0 1 255 ", "width"},
      {"P5 1 -1 255 a", "height"},
      {"P5 1.5 1 255 a", "width"},
      {"P5 1 1 0 a", "maximum"},
      {"P5 1 1 65535 ab", "8 bits"},
      {"P5 99999999999999999999999 1 255 a", "absurd"},
      {"P5 4294967296 4294967296 255 ", "truncated"},
      {"P5 1 1 255  a ", "blanks before and after"},
      {"P5 2 1 255 \na ", "blanks before and after"},
      {"P5\r\n2 1\r\n255\r\na", "truncated"},
      {"P5 1 1 255 aP5 1 1 255 b", "12 bytes more"},
  };
  for (const auto& [contents, cause] : cases) {
    CHECK_THROWS_WITH(parse_pgm(contents, "image"),
                      ContainsSubstring("image: ") && ContainsSubstring(cause));
  }
  const std::string_view whole = "P5 # note\n2 2\n255\nabcd";
  for (std::size_t size = 2; size < whole.size(); ++size) {
    CHECK_THROWS_WITH(parse_pgm(whole.substr(0, size), "image"), ContainsSubstring("truncated"));
  }
}

TEST_CASE("an image is copied through its mappings", "[pgm]") {
  const seam::test::temporary_folder folder;
  folder.write("in", "P5 3 2 127 abcdef");
  const pgm_input in{folder.path("in")};
  pgm_output out{folder.path("out"), in};
  REQUIRE(out.pixels().size() == 6);
  std::memcpy(out.pixels().data(), in.pixels().data(), 6);
  out.commit();
  CHECK(folder.read("out") == "P5\n3 2\n127\nabcdef");
}

TEST_CASE("an image may be larger than 4 GiB", "[pgm]") {
  const seam::test::temporary_folder folder;
  const std::string header = "P5 70000 70000 255\n";
  folder.write("sparse", header);
  std::filesystem::resize_file(folder.path("sparse"), header.size() + 4'899'999'999);
  std::ofstream{folder.path("sparse"), std::ios::app} << 'z';
  const pgm_input in{folder.path("sparse")};
  CHECK(in.pixels().size() == 4'900'000'000);
  CHECK(in.pixels().back() == 'z');
}

TEST_CASE("the input is refused as the output, under any name", "[pgm]") {
  const seam::test::temporary_folder folder;
  folder.write("in", "P5 1 1 255 a");
  std::filesystem::create_symlink("in", folder.path("soft"));
  std::filesystem::create_hard_link(folder.path("in"), folder.path("hard"));
  const pgm_input in{folder.path("in")};
  for (const char* name : {"in", "./in", "soft", "hard"}) {
    CHECK_THROWS_WITH(pgm_output(folder.path(name), in), ContainsSubstring("one file"));
  }
  CHECK(folder.read("in") == "P5 1 1 255 a");
}

TEST_CASE("what is not an image file is refused", "[pgm]") {
  const seam::test::temporary_folder folder;
  folder.write("empty", "");
  REQUIRE(::mkfifo(folder.path("fifo").c_str(), 0600) == 0);
  CHECK_THROWS_WITH(pgm_input{folder.path("absent")}, ContainsSubstring("absent: cannot open"));
  CHECK_THROWS_WITH(pgm_input{folder.path("empty")}, ContainsSubstring("is empty"));
  CHECK_THROWS_WITH(pgm_input{folder.path("")}, ContainsSubstring("folder"));
  CHECK_THROWS_WITH(pgm_input{folder.path("fifo")}, ContainsSubstring("pipe"));
  CHECK_THROWS_WITH(pgm_output(folder.path("out"), SIZE_MAX, 2), ContainsSubstring("cannot have"));
}

}  // namespace pgm_test
