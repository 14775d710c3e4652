// needs: dlpack
#include <seam/dlpack.hpp>

int main() {
  const seam::host policy;
  seam::buffer<float, seam::host> image{480 * 640, policy};
  seam::fill(image, 0.5F);

  DLManagedTensorVersioned* tensor = seam::to_dlpack(std::move(image), {480, 640});
  // Whoever has the tensor calls its deleter. Here that is seam again, when `back` ends.
  const seam::buffer<float, seam::host> back = seam::from_dlpack<float>(tensor, policy);
  return back.map(seam::read_only)[7] == 0.5F ? 0 : 1;
}
