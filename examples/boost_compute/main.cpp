// Boost.Compute's algorithms run on a lent std::vector: the loan's cl_mem is all they need.
#define CL_HPP_ENABLE_EXCEPTIONS
#include <seam/opencl.hpp>

#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/command_queue.hpp>
#include <boost/compute/exception/program_build_failure.hpp>
#include <boost/compute/iterator/buffer_iterator.hpp>

#include <cstdio>

namespace compute = boost::compute;

int main() try {
  const cl::Context context{CL_DEVICE_TYPE_ALL};
  const cl::CommandQueue queue{context};
  // A loan covers the work on its policy's queue, so both libraries must use the same one.
  compute::command_queue same_queue{queue()};

  const seam::cl_buffer policy{queue};
  const seam::vector<int, seam::cl_buffer> steps(1024, 3, policy);
  seam::vector<int, seam::cl_buffer> totals(steps.size(), policy);
  {
    const auto in = seam::lend(steps, seam::read_only);
    const auto out = seam::lend(totals, seam::overwrite);
    const compute::buffer in_buffer{in.buffer()()};
    const compute::buffer out_buffer{out.buffer()()};
    compute::inclusive_scan(compute::make_buffer_iterator<int>(in_buffer, in.offset()),
                            compute::make_buffer_iterator<int>(in_buffer, in.offset() + in.size()),
                            compute::make_buffer_iterator<int>(out_buffer, out.offset()),
                            same_queue);
  }

  for (int expected = 0; const int total : totals) {
    expected += 3;
    if (total != expected) {
      std::fprintf(stderr, "a running total is %d, and should be %d\n", total, expected);
      return 1;
    }
  }
  std::printf("Boost.Compute summed %zu lent elements to %d\n", totals.size(), totals.back());
} catch (const compute::program_build_failure& failure) {
  std::fputs(failure.build_log().c_str(), stderr);
  return 1;
} catch (const cl::Error& failure) {
  std::fprintf(stderr, "boost_compute: %s failed with status %d\n", failure.what(), failure.err());
  return 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "boost_compute: %s\n", failure.what());
  return 1;
}
