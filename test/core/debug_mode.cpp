// libstdc++'s debug mode holds iterators to all that they claim. It changes the ABI, so no Catch2.
#include <seam/seam.hpp>

static_assert(std::random_access_iterator<seam::detail::no_init_iterator<int>>);

int main() try {
  auto values = seam::make_vector_for_overwrite<int>(10, seam::host{});
  seam::fill(seam::lend(values, seam::overwrite), 7);
  return values.size() == 10 && values.back() == 7 ? 0 : 1;
} catch (...) {
  return 1;
}
