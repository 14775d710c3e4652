#include "support/pgm.hpp"

#include "support/temporary_folder.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace pgm_test {

using namespace seam::examples;
using Catch::Matchers::ContainsSubstring;
using namespace std::string_literals;

std::string pam(const std::string& lines) { return "P7\nWIDTH 2\nHEIGHT 1\n" + lines; }

/// The raw file that a checked copy of the image makes, and the reader's note.
std::pair<std::string, std::string> copied(std::string_view contents) {
  const seam::test::temporary_folder folder;
  folder.write("image", contents);
  const pgm_input in{folder.path("image")};
  in.check_rows(0, in.rows());
  const pgm_output<char> out{folder.path("out"), in};
  std::vector<char> bytes(in.rows() * in.columns() * in.pixel_bytes());
  in.read(0, std::span{bytes});
  seam::copy(bytes, out.pixels());
  out.commit();
  return {folder.read("out"), in.note()};
}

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
  CHECK(parse_pgm("P5 2 1 9\n\nab", "image").pixel_offset == 10);
  CHECK(parse_pgm("P5 2 1 9#\n\na\0"s, "image").pixel_offset == 11);
  CHECK(parse_pgm("P5 1 1 999 \nab", "image").pixel_offset == 12);
  CHECK_THAT(copied("P5 2 1 255 \nab").second, ContainsSubstring("1 blank before"));
}

TEST_CASE("each kind of grey image keeps its pixels and its maximum", "[pgm]") {
  const std::pair<std::string, std::string> cases[] = {
      {"P5 3 2 127 abcdef", "P5\n3 2\n127\nabcdef"},
      {"P5 2 1 1 \1\0"s, "P5\n2 1\n1\n\1\0"s},
      {"P5 2 1 256 \1\0\0\xff"s, "P5\n2 1\n256\n\1\0\0\xff"s},
      {"P5 1 2 65535 \xff\xff\n\r", "P5\n1 2\n65535\n\xff\xff\n\r"},
      {"P2 2 1 255 97 98", "P5\n2 1\n255\nab"},
      {"P2\r\n#a\r\n2 1\r\n99\r\n\r\n  0097#b\r\n\t98\r\n# c\r\n", "P5\n2 1\n99\nab"},
      {"P2\n2 1\n65535\n258 65535\n", "P5\n2 1\n65535\n\1\2\xff\xff"},
      {pam("DEPTH 1\nMAXVAL 255\nTUPLTYPE GRAYSCALE\nENDHDR\n\n#"), "P5\n2 1\n255\n\n#"},
      {pam("# ENDHDR\n\nMAXVAL 999\n DEPTH 1\nENDHDR \n\1a\2b"), "P5\n2 1\n999\n\1a\2b"},
  };
  for (const auto& [contents, raw] : cases) {
    CAPTURE(contents);
    const auto [file, note] = copied(contents);
    CHECK(file == raw);
    CHECK(note.empty());
  }
}

TEST_CASE("what follows the first image is ignored, with a note", "[pgm]") {
  // Pixels that look like blanks must not be taken for the header's.
  for (const std::string pixels : {"abcd", "\nbcd", " bcd", "    ", "\n\n\n\n"}) {
    for (const std::string& rest : {"\0"s, "\0\0\0"s, "end"s, "end\n"s, "P5 1 1 255 z"s}) {
      CAPTURE(pixels, rest);
      const std::string image = "P5\n2 2\n255\n" + pixels;
      const auto [file, note] = copied(image + rest);
      CHECK(file == image);
      CHECK_THAT(note, ContainsSubstring("ignored " + std::to_string(rest.size()) + " byte"));
    }
  }
  CHECK(copied("P5\r\n2 1\r\n255\r\nabend\r\n").first == "P5\n2 1\n255\nab");
  CHECK(copied("P2 1 1 255 97\0"s).first == "P5\n1 1\n255\na");
  CHECK_THAT(copied("P2 1 1 255 97 98").second, ContainsSubstring("2 bytes after"));
  CHECK(copied("P5 1 1 255\na\n").second.empty());
}

TEST_CASE("a bad pixel is refused with its place", "[pgm]") {
  const std::pair<std::string_view, std::string> cases[] = {
      {"P5 2 2 99 abdc", "row 2, column 1 is 100"},
      {"P5 2 1 1023 \3\xff\4\1", "row 1, column 2 is 1025"},
      {"P2 2 1 9 9 10", "row 1, column 2 is '10'"},
      {"P2 2 1 9 1 1.5", "'1.5'"},
      {"P2 2 1 9 -1 1", "'-1'"},
      {"P2 2 1 9 1,2", "'1,2'"},
      {"P2 1 1 9 18446744073709551617", "'18446744073709551617'"},
      {"P2 2 2 9 1 2 3 # 4", "truncated after 3 of 4"},
  };
  for (const auto& [contents, cause] : cases) {
    CHECK_THROWS_WITH(copied(contents), ContainsSubstring("image: ") && ContainsSubstring(cause));
  }
}

TEST_CASE("a bad PGM file is refused with the cause", "[pgm]") {
  const std::pair<std::string, std::string> cases[] = {
      {"", "is empty"},
      {"hello", "does not start with P2, P5 or P7"},
      {"P4 8 1 a", "bitmap"},
      {"P6 1 1 255 abc", "colour"},
      {"\x89PNG\r\n", "PNG"},
      {"P5 0 1 255 ", "width"},
      {"P5 1 -1 255 a", "height"},
      {"P5 1.5 1 255 a", "width"},
      {"P5 1 1 0 a", "maximum"},
      {"P5 1 1 65536 ab", "from 1 to 65535"},
      {"P5 2 1 256 abc", "truncated"},
      {"P5 1 1 255\1a", "no blank"},
      {"P2 99999 99999 255 1", "truncated"},
      {"P5 99999999999999999999999 1 255 a", "width"},
      {"P5 4294967296 4294967296 255 ", "truncated"},
      {"P5 1 1 255  a ", "blanks before and after"},
      {"P5 2 1 255 \na ", "blanks before and after"},
      {"P5\r\n2 1\r\n255\r\na", "truncated"},
      {"P5\r\n3 1\r\n255\r\na\r\nb", "copied as text"},
      {pam("DEPTH 2\nMAXVAL 255\nTUPLTYPE GRAYSCALE_ALPHA\nENDHDR\nabcd"), "2 channels"},
      {pam("DEPTH 1\nENDHDR\nab"), "lacks"},
      {pam("DEPTH 1\nMAXVAL 255\nENDHDR\rab"), "does not end in LF"},
      {pam("DEPTH 1\nMAXVAL 255\nCOLOURS 3\nENDHDR\nab"), "'COLOURS'"},
  };
  for (const auto& [contents, cause] : cases) {
    CHECK_THROWS_WITH(parse_pgm(contents, "image"),
                      ContainsSubstring("image: ") && ContainsSubstring(cause));
  }
  for (const std::string& whole :
       {"P5 # note\n2 2\n255\nabcd"s, pam("DEPTH 1\nMAXVAL 999\nTUPLTYPE A\nENDHDR\nabcd")}) {
    for (std::size_t size = 2; size < whole.size(); ++size) {
      CHECK_THROWS_WITH(parse_pgm(whole.substr(0, size), "image"), ContainsSubstring("truncated"));
    }
  }
}

TEST_CASE("an image may be larger than 4 GiB", "[pgm]") {
  const seam::test::temporary_folder folder;
  const std::string header = "P5 70000 70000 255\n";
  folder.write("sparse", header);
  std::filesystem::resize_file(folder.path("sparse"), header.size() + 4'899'999'999);
  std::ofstream{folder.path("sparse"), std::ios::app} << 'z';
  const pgm_input in{folder.path("sparse")};
  CHECK(std::get<seam::file_array<const char>>(in.pixels<char>()).size() == 4'900'000'000);
  char last = 0;
  in.read(4'899'999'999, std::span<char>{&last, 1});
  CHECK(last == 'z');
}

TEST_CASE("a bad pixel is found far into a large image, in the rows asked for", "[pgm]") {
  const seam::test::temporary_folder folder;
  folder.write("image", "P5 1000 1200 999\n" + std::string(2'399'998, '\1') + "\3\xe8");
  const pgm_input in{folder.path("image")};
  CHECK_NOTHROW(in.check_rows(0, 1199));
  CHECK_THROWS_WITH(in.check_rows(7, 1193), ContainsSubstring("row 1200, column 1000 is 1000"));
}

TEST_CASE("an image that shrinks is an error and not a signal", "[pgm]") {
  const seam::test::temporary_folder folder;
  folder.write("image", "P5 2 1 99 ab");
  const pgm_input in{folder.path("image")};
  std::filesystem::resize_file(folder.path("image"), 0);
  CHECK_THROWS_WITH(in.check_rows(0, 1), ContainsSubstring(folder.path("image")));
}

TEST_CASE("the input is refused as the output, under any name", "[pgm]") {
  const seam::test::temporary_folder folder;
  folder.write("in", "P5 1 1 255 a");
  std::filesystem::create_symlink("in", folder.path("soft"));
  std::filesystem::create_hard_link(folder.path("in"), folder.path("hard"));
  const pgm_input in{folder.path("in")};
  for (const char* name : {"in", "./in", "soft", "hard"}) {
    CHECK_THROWS_WITH(pgm_output<char>(folder.path(name), in), ContainsSubstring("one file"));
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
  CHECK_THROWS_WITH(pgm_output<char>(folder.path("out"), SIZE_MAX, 2),
                    ContainsSubstring("cannot have"));
}

}  // namespace pgm_test
