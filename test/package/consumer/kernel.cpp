#include "solver.hpp"

cl::Kernel add_index_kernel(const cl::CommandQueue& queue) {
  const cl::Program program{
      queue.getInfo<CL_QUEUE_CONTEXT>(),
      "kernel void add_index(global int* v) { v[get_global_id(0)] += get_global_id(0); }", true};
  return {program, "add_index"};
}
