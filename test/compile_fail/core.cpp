// Each case is one misuse. With no CASE the file compiles, which shows that only the case fails.
#include <seam/seam.hpp>

#include <string>
#include <utility>
#include <vector>

namespace seam::test::misuse_of_core {

using ints = buffer<int, host>;

void misuse([[maybe_unused]] ints& data, [[maybe_unused]] const ints& fixed,
            [[maybe_unused]] vector<int, host>& values, [[maybe_unused]] std::vector<int>& plain) {
#if CASE == 1
  data.map(read_only)[0] = 1;
#elif CASE == 2
  const auto mapped = fixed.map(read_write);
#elif CASE == 3
  const auto loan = lend(std::as_const(values), overwrite);
#elif CASE == 4
  const auto loan = lend(fixed, read_write);
#elif CASE == 5
  lend(vector<int, host>(4, host{}), read_only);
#elif CASE == 6
  lend(plain, read_only);
#elif CASE == 7
  const buffer<std::string, host> strings{1, host{}};
#elif CASE == 8
  vector<std::string, host> strings(1, host{});
  const auto loan = lend(strings, read_only);
#elif CASE == 9
  data.map(overwrite);
#elif CASE == 10
  lend(values, read_write);
#elif CASE == 11
  const auto mapped = data.map(read_only);
  const auto second = mapped;
#elif CASE == 12
  const int* dangling = data.map(read_only).data();
#elif CASE == 13
  seam::copy(plain, fixed);
#elif CASE == 14
  seam::copy(std::vector<float>(4), data);
#elif CASE == 15
  seam::fill(lend(data, read_only), 0);
#elif CASE == 16
  const ints halves{2.5, host{}};
#elif CASE == 17
  const vector<int, host> without_policy(4);
#elif CASE == 18
  const shared_array shared{std::span<const int>{plain}, host{}};
#elif CASE == 19
  const auto mapped = data.map_direct(read_only);
#elif CASE == 20
  const auto mapped = data.map(read_only, {0, 3});
#elif CASE == 21
  const strided_view<const int, 1> dangling{std::vector<int>(4), 4};
#elif CASE == 22
  const auto loan = lend(indexed(plain, plain), read_only);
#elif CASE == 23
  const auto dangling = indexed(ints{4, host{}}, plain);
#elif CASE == 24
  const auto fractional = indexed(plain, std::vector<float>(1));
#endif
}

}  // namespace seam::test::misuse_of_core
