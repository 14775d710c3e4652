// needs: cuda
#include <seam/cuda.hpp>

#include <cstdio>
#include <string>

int main(int argc, char** argv) {
  const auto gpu = seam::cuda_device::on_device(0);
  if (argc > 1) {  // The importer.
    seam::ipc_handle handle;
    if (std::fread(&handle, sizeof handle, 1, stdin) != 1) return 1;
    const auto frame = seam::import_ipc<float>(handle, gpu);
    return frame.map(seam::read_only)[9] == 0.5F ? 0 : 1;  // The map follows the fill.
  }
  seam::buffer<float, seam::cuda_device> frame{1 << 20, gpu};
  seam::fill(frame, 0.5F);
  const seam::ipc_handle handle = seam::export_ipc(frame);
  std::FILE* importer = popen((std::string{argv[0]} + " import").c_str(), "w");
  std::fwrite(&handle, sizeof handle, 1, importer);
  return pclose(importer) == 0 ? 0 : 1;  // `frame` outlives the importer.
}
