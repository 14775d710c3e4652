// Each case is one misuse. With no CASE the file compiles, which shows that only the case fails.
#include <seam/seam.hpp>

#include <array>
#include <cstddef>
#include <utility>
#include <vector>

namespace seam::test::misuse_of_converted {

void misuse([[maybe_unused]] buffer<int, host>& data, [[maybe_unused]] std::vector<double>& plain) {
#if CASE == 1
  seam::copy(converted<double>(data), plain);
#elif CASE == 2
  seam::copy(converted<int>(std::vector<std::byte>(4)), data);
#elif CASE == 3
  seam::copy(converted<int>(plain, [](const char* text) { return *text; }), data);
#elif CASE == 4
  seam::copy(data, converted<int>(plain, [](double value) { return value; }));
#elif CASE == 5
  seam::copy(data, converted<int>(std::as_const(plain)));
#elif CASE == 6
  std::vector<std::array<int, 3>> from(4), to(4);
  seam::copy(from, converted<std::array<int, 3>>(to));
#endif
}

}  // namespace seam::test::misuse_of_converted
