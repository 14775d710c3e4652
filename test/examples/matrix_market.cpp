#include "support/matrix_market.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace matrix_market_test {

using namespace seam::examples;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

const std::string general = "%%MatrixMarket matrix coordinate real general\n";
const std::string symmetric = "%%MatrixMarket matrix coordinate real symmetric\n";

TEST_CASE("one matrix is read from every way of saving it", "[matrix_market]") {
  const csr_matrix expected{3, 3, {0, 2, 2, 4}, {0, 2, 0, 2}, {4, -15, -15, 2}};
  const std::string files[] = {
      general + "3 3 4\n3 3 2\n1 3 -15\n3 1 -15\n1 1 4\n",
      general + "3 3 5\n1 1 1.5\n1 3 -15\n3 1 -15\n3 3 2\n1 1 2.5",
      symmetric + "3 3 3\n1 1 4\n3 1 -15\n3 3 2\n",
      symmetric + "3 3 3\n1 1 +4.\n1 3 -1.5D+01\n3 3 .2E1\n",
      symmetric + "%a\n\n 3\t3  3 \n%b\n1 1 4 % c\n\n3 1 -15\n3 3 2\n\n%d\n",
      std::string{"\xef\xbb\xbf%%MATRIXMARKET Matrix COORDINATE Integer Symmetric\r\n"} +
          "3 3 3\r\n1 1 4\r\n3 1 -15\r\n3 3 2\r\n",
      "%MatrixMarket matrix coordinate double symmetric\r3 3 3\r1 1 4\r3 1 -15\r3 3 2\r",
  };
  for (const std::string& file : files) {
    CAPTURE(file);
    CHECK((parse_matrix_market(file, "m") == expected));
  }
}

TEST_CASE("a matrix may be oblong or all zeros", "[matrix_market]") {
  CHECK((parse_matrix_market(general + "1 2 1\n1 2 7", "m") == csr_matrix{1, 2, {0, 1}, {1}, {7}}));
  CHECK((parse_matrix_market(general + "1 1 0", "m") == csr_matrix{1, 1, {0, 0}, {}, {}}));
}

TEST_CASE("a bad matrix is refused with the line and the cause", "[matrix_market]") {
  const struct {
    std::string file;
    int line;
    std::string cause;
  } cases[] = {
      {"", 1, "empty"},
      {"\x1f\x8b\x08", 1, "gzip"},
      {"1 1 1\n1 1 1\n", 1, "%%MatrixMarket"},
      {"%%MatrixMarket matrix array real general\n", 1, "'array'"},
      {"%%MatrixMarket matrix coordinate complex general\n", 1, "'complex'"},
      {"%%MatrixMarket matrix coordinate pattern general\n", 1, "'pattern'"},
      {"%%MatrixMarket matrix coordinate real skew-symmetric\n", 1, "'skew-symmetric'"},
      {general, 1, "truncated"},
      {general + "2 2\n", 2, "entry count is missing"},
      {general + "2 2 1000000000\n1 1 1\n", 2, "truncated"},
      {general + "1000000000 1 1\n1 1 1\n", 2, "would be empty"},
      {general + "99999999999999999999 1 1\n1 1 1\n", 2, "row count"},
      {general + "2 2 2\n1 1 1.000000\n", 3, "after 1 of 2"},
      {general + "2 2 1\r\n%\r\n0 1 1\r\n", 4, "row is '0'"},
      {general + "2 2 1\n1 3 1\n", 3, "column is '3'"},
      {general + "2 2 1\n1 1 1,5\n", 3, "'1,5'"},
      {general + "2 2 1\n1 1 nan\n", 3, "finite"},
      {general + "2 2 1\n1 1 1e999\n", 3, "finite"},
      {general + "2 2 1\n1 1 1 0\n", 3, "unexpected '0'"},
      {general + "2 2 1\n1 1 1\n2 2 1\n", 4, "more than"},
      {symmetric + "2 3 1\n1 1 1\n", 2, "square"},
      {symmetric + "2 2 2\n1 2 1\n2 1 1\n", 4, "one triangle"},
  };
  for (const auto& bad : cases) {
    CHECK_THROWS_WITH(
        parse_matrix_market(bad.file, "m"),
        StartsWith("m: line " + std::to_string(bad.line) + ':') && ContainsSubstring(bad.cause));
  }
}

}  // namespace matrix_market_test
