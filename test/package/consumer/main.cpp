#include "solver.hpp"

#include <cstdio>

namespace {

int fail(const char* what) {
  std::fprintf(stderr, "FAILED: %s\n", what);
  return 1;
}

void own_handler(const std::exception& failure) noexcept { fail(failure.what()); }

}  // namespace

int main() try {
  const cl::CommandQueue queue = cl::CommandQueue::getDefault();
  int_vector values = filled(1024, 42, seam::cl_buffer{queue});
  add_index(values, queue);
  for (int expected = 42; const int value : values) {
    if (value != expected++) return fail("the kernel's results did not arrive");
  }

  seam::set_error_handler(own_handler);
  if (handler_in_library() != own_handler) return fail("the library has a handler of its own");

  try {
    const auto held = seam::lend(values, seam::read_write);
    add_index(values, queue);
    return fail("the library did not see the program's loan");
  } catch (const seam::coherence_error&) {
    std::puts("consumer: ok");
  }
} catch (const cl::BuildError& failure) {
  for (const auto& [device, log] : failure.getBuildLog()) std::fputs(log.c_str(), stderr);
  return 1;
} catch (const cl::Error& failure) {
  std::fprintf(stderr, "consumer: %s failed with status %d\n", failure.what(), failure.err());
  return 1;
}
