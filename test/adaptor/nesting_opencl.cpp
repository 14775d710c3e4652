#include "adaptor/nesting.hpp"
#include "support/opencl_rig.hpp"
#include "support/testing.hpp"

namespace seam::test::nesting_opencl {

using svm_rig = nested<cl_svm_rig<64>>;
using buffer_rig = adapted<adapted<adapted<cl_buffer_rig<>, tracked>, checked>, pool>;

const bool registered[] = {
    conformance_suite<adapted<cl_buffer_rig<>, checked>>("checked_cl_buffer"),
    conformance_suite<svm_rig>("tracked_checked_pool_cl_svm"),
    conformance_suite<buffer_rig>("pool_checked_tracked_cl_buffer")};

TEST_CASE("tiles pass through adaptors over cl_svm", "[tracked]") {
  tiles_pass_through_adaptors<svm_rig>();
}

TEST_CASE("a kernel follows pointers between checked blocks", "[checked]") {
  struct node {
    node* next;
    node* previous;
    const int* first;
    const int* last;  // One past the end.
    long sum;
  };
  svm_rig rig;
  using B = policy_t<svm_rig>;
  const auto numbers = counting_vector(10, rig.policy);
  const node blank{nullptr, nullptr, numbers.data(), numbers.data() + 10, 0};
  vector<node, B> head(1, blank, rig.policy);
  vector<node, B> tail(2, blank, rig.policy);
  head[0].next = &tail[1];
  cl::Kernel kernel{build_program(rig.site.context, R"(
      struct node {
        global struct node *next, *previous;
        global const int *first, *last;
        long sum;
      };
      kernel void walk(global void* head) {
        for (global struct node* n = head; n != 0; n = n->next) {
          for (global const int* p = n->first; p != n->last; ++p) n->sum += *p;
          if (n->next != 0) n->next->previous = n;
        }
      })"),
                    "walk"};
  const node* const start = head.data();
  {
    const auto loans = lend_all(rig.policy, read_write);
    set_arg(kernel, 0, loans, start);
    launch(rig.queue, kernel, 1);
  }
  CHECK(head[0].sum + tail[0].sum + tail[1].sum == 90);
  CHECK(head[0].next == &tail[1]);
  CHECK(tail[1].previous == start);
  CHECK(tail[1].last == numbers.data() + 10);
}

TEST_CASE("checked leaves a policy's host range as the policy would", "[checked]") {
  const opencl_queue rig;
  auto storage = counting(100);
  {
    const checked policy{cl_buffer{rig.queue, CL_MEM_USE_HOST_PTR, storage}};
    auto values = make_vector_for_overwrite<int>(10, policy);
    add_to(rig, values, 5);
    values[0] += 1;
  }
  CHECK(storage == raised(raised(counting(100), 0, 10, 5), 0, 1, 1));
}

}  // namespace seam::test::nesting_opencl
