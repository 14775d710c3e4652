// Files that NumPy wrote, and files for it to read. with_numpy.py runs these.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <seam/seam.hpp>

#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

namespace seam::test::numpy_files {

using Catch::Matchers::ContainsSubstring;
using complex = std::complex<double>;

std::string path_of(const std::string& name) {
  const char* const folder = std::getenv("SEAM_NPY");
  if (folder == nullptr) SKIP("with_numpy.py makes the files");
  return folder + ('/' + name);
}

complex expected(char kind, std::size_t index) {
  const auto i = static_cast<double>(index);
  if (kind == 'b') return index % 3 == 0 ? 1 : 0;
  if (kind == 'u') return 2 * i;
  if (kind == 'i') return i - 50;
  return {(i - 50) / 4, kind == 'c' ? i : 0};
}

/// `accepted` lists the dtypes that `T` holds. The rest must be refused.
template <class T>
void check_type(const std::string& own, const std::string& accepted) {
  std::array<T, 105> values{};
  for (const std::string dtype :
       {"b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16"}) {
    for (const char* const layout : {"-little-C-", "-little-F-", "-big-C-", "-big-F-"}) {
      for (const char* const version : {"1.npy", "2.npy", "3.npy"}) {
        const std::string path = path_of(dtype + layout + version);
        CAPTURE(own, path);
        if (accepted.find(dtype) == std::string::npos) {
          CHECK_THROWS_WITH((open_npy<const T, 3>(path)),
                            ContainsSubstring(dtype + " and shape (3, 5, 7)"));
          continue;
        }
        const auto array = open_npy<const T, 3>(path);
        REQUIRE(array.extents() == coordinates<3>{3, 5, 7});
        values.fill(T{});
        copy(array, values);
        std::size_t wrong = 0;
        for (std::size_t i = 0; i < values.size(); ++i) {
          if constexpr (std::is_same_v<T, complex>) {
            wrong += values[i] != expected(dtype[0], i) ? 1U : 0U;
          } else {
            wrong += static_cast<double>(values[i]) != expected(dtype[0], i) ? 1U : 0U;
          }
        }
        CHECK(wrong == 0);
      }
    }
  }
  copy(open_npy<const T, 3>(path_of(own + "-big-F-1.npy")), values);
  copy(values, create_npy<T>(path_of("made-" + own + ".npy"), {3, 5, 7}));
}

TEST_CASE("every version, byte order and axis order gives the same values", "[.numpy]") {
  check_type<bool>("b1", "b1");
  check_type<std::uint16_t>("u2", "b1 u1 u2");
  check_type<std::int64_t>("i8", "b1 u1 u2 u4 i1 i2 i4 i8");
  check_type<float>("f4", "b1 u1 u2 i1 i2 f2 f4");
  check_type<complex>("c16", "b1 u1 u2 u4 i1 i2 i4 f2 f4 f8 c8 c16");
}

TEST_CASE("every half becomes the float that NumPy makes of it", "[.numpy]") {
  std::vector<float> ours(65536);
  std::vector<float> theirs(65536);
  copy(open_npy<const float, 1>(path_of("halves.npy")), ours);
  copy(open_npy<const float, 1>(path_of("halves-as-floats.npy")), theirs);
  CHECK(std::ranges::equal(ours, theirs, [](float a, float b) {
    return std::signbit(a) == std::signbit(b) && (a == b || (std::isnan(a) && std::isnan(b)));
  }));
}

TEST_CASE("what is no array of numbers is refused by name", "[.numpy]") {
  const auto open = [](const char* name) { return open_npy<const float, 1>(path_of(name)); };
  CHECK_THROWS_WITH(open("record.npy"), ContainsSubstring("('b', '<i2', (3,))] and shape (2,)"));
  CHECK_THROWS_WITH(open("text.npy"), ContainsSubstring("U2 and shape (2,)"));
  CHECK_THROWS_WITH(open("object.npy"), ContainsSubstring("|O and shape (2,)"));
  CHECK_THROWS_WITH(open("date.npy"), ContainsSubstring("M8[s] and shape (2,)"));
  CHECK_THROWS_WITH(open("scalar.npy"), ContainsSubstring("shape (), but rank 1"));
  CHECK_THROWS_WITH(open("archive.npz"), ContainsSubstring("unzip"));
}

TEST_CASE("empty arrays are read and written", "[.numpy]") {
  const auto empty = open_npy<const float, 3>(path_of("empty.npy"));
  CHECK(empty.extents() == coordinates<3>{4, 0, 2});
  copy(empty, create_npy<float>(path_of("made-empty.npy"), {0}));
}

}  // namespace seam::test::numpy_files
