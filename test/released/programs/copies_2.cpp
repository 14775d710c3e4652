#include <seam/seam.hpp>

#include <vector>

int main() {
  constexpr std::size_t n = 8;
  seam::buffer<float, seam::host> cube{n * n * n, seam::host{}};
  const seam::box<3> first{{n, n, n}, {0, 0, 0}, {n, n, 1}};
  const seam::box<3> last{{n, n, n}, {0, 0, n - 1}, {n, n, 1}};
  seam::fill(cube.slice(last), 1.0F);
  seam::copy(cube.slice(last), cube.slice(first));

  std::vector<float> face(n * n);
  seam::copy(cube.slice(first), face);
  return face.back() == 1.0F ? 0 : 1;
}
