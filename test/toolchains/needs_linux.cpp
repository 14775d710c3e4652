// Each of these must be refused with its reason on any other system.
#include <seam/seam.hpp>

int main() {
  const seam::checked policy{seam::host{}};
  const seam::file_array<const int> file{"input"};
  const seam::file_draft draft{"output", {.replace = true}};
  seam::read_from(0);
  seam::write_to(1);
}
