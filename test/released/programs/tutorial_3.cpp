// needs: opencl
#include <seam/opencl.hpp>

#include <cstdio>
#include <vector>

int main() {
  const cl::Context context{CL_DEVICE_TYPE_DEFAULT};
  const cl::CommandQueue queue{context};
  const cl::Program program{context, R"(
      kernel void f(global const float* x, global float* y) {
        y[get_global_id(0)] = 2 * x[get_global_id(0)];
      })"};
  program.build();
  const cl::Kernel twice{program, "f"};

  const std::vector<float> made(3'000'000, 21);  // A file to work on.
  seam::copy(made, seam::file_array<float>::create("samples.f32", made.size(), {.replace = true}));

  const seam::file_array<const float> input{"samples.f32"};
  const auto output = seam::file_array<float>::create("doubled.f32", input.size(), {.replace = true});
  const seam::tiling<1> tiles{input.size(), 1 << 20};  // 4 MiB each; the last is shorter.
  seam::for_each_tile(seam::cl_buffer{queue}, seam::tile_input{input, tiles},
                      seam::tile_output{output, tiles}, [&](auto& in, auto& out) {
                        const auto x = seam::lend(in, seam::read_only);
                        const auto y = seam::lend(out, seam::overwrite);
                        seam::set_arg(twice, 0, x);
                        seam::set_arg(twice, 1, y);
                        queue.enqueueNDRangeKernel(twice, cl::NullRange, cl::NDRange{y.size()});
                      });
  output.close();  // Throws if a write has failed.

  std::vector<float> last(1);
  seam::copy(seam::file_array<const float>{"doubled.f32"}.slice(input.size() - 1, 1), last);
  std::remove("samples.f32");
  std::remove("doubled.f32");
  return last[0] == 42 ? 0 : 1;
}
