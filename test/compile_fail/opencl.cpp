// Each case is one misuse. With no CASE the file compiles, which shows that only the case fails.
#include <seam/opencl.hpp>

namespace seam::test::misuse_of_opencl {

void misuse([[maybe_unused]] buffer<int, cl_buffer>& data,
            [[maybe_unused]] buffer<int, cl_svm<>>& shared,
            [[maybe_unused]] buffer<int, host>& elsewhere, [[maybe_unused]] cl::Kernel& kernel) {
#if CASE == 1
  const cl_svm<48> odd{data.policy().queue()};
#elif CASE == 2
  set_arg(kernel, 0, lend(data, read_write));
#elif CASE == 3
  const auto loan = lend(data, read_write);
  int* pointer = loan.data();
#elif CASE == 4
  const auto loan = lend(shared, read_write);
  const cl::Buffer handle = loan.buffer();
#elif CASE == 5
  const auto loan = lend(elsewhere, read_write);
  set_arg(kernel, 0, loan);
#elif CASE == 6
  set_arg(kernel, 0, data);
#elif CASE == 7
  const cl_buffer without_queue{};
#elif CASE == 8
  const auto all = lend_all(data.policy(), read_write);
#elif CASE == 9
  const cl_buffer dangling{data.policy().queue(), CL_MEM_COPY_HOST_PTR, std::vector<int>(4)};
#elif CASE == 10
  set_arg(kernel, 0, lend_all(shared.policy(), read_write), nullptr);
#elif CASE == 11
  const channel<int, int, cl_buffer> line{data.policy(), 8};
#elif CASE == 12
  const channel<int, int, cl_svm<>> line{shared.policy(), 8};
#elif CASE == 13
  const channel<std::string, int, host> line{elsewhere.policy(), 8};
#endif
}

}  // namespace seam::test::misuse_of_opencl
