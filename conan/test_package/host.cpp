#include <seam/seam.hpp>

int main() {
  seam::vector<int, seam::host> values(1, 21, seam::host{});
  *seam::lend(values, seam::read_write).data() *= 2;
  return values.front() == 42 ? 0 : 1;
}
