// The channel on SVM with atomics, whose kernels are those of kernels.hpp in OpenCL C.
#include <catch2/matchers/catch_matchers_string.hpp>

#include <chrono>
#include <string>
#include <thread>
#include <tuple>
#include <type_traits>

#include <seam/opencl.hpp>

#include "helpers.hpp"
#include "support/opencl_device.hpp"
#include "support/require.hpp"

namespace seam::test::channels {

inline constexpr const char* kernels = R"(
  enum { ECHO, ECHO_ONCE, COUNT, FLOOD, ECHO_BATCHED, CROWD_ECHOES, TAKE_TWO, BATCH_TWO };

  kernel void serve_alone(global seam_channel* line, int plan) {
    seam_channel_end end = seam_channel_open(line);
    uchar each[67] = {0};
    uchar total[67] = {0};
    if (plan == FLOOD) {
      while (seam_channel_send(&end, each, sizeof each)) ++each[0];
      return;
    }
    while (seam_channel_receive(&end, each, sizeof each)) {
      ++total[0];
      if (plan == TAKE_TWO && total[0] == 2) return;
      if (plan == COUNT || plan == TAKE_TWO) continue;
      for (int i = 0; i < 67; ++i) ++each[i];
      (plan == ECHO_BATCHED || plan == BATCH_TWO ? seam_channel_send_batched(&end, each, sizeof each)
                                                 : seam_channel_send(&end, each, sizeof each));
      if (plan == ECHO_ONCE || (plan == BATCH_TWO && total[0] == 2)) return;
    }
    if (plan == COUNT) seam_channel_send(&end, total, sizeof total);
  }

  kernel void echo_together(global seam_channel* line, int plan) {
    local ulong word;
    local uchar each[4099];
    seam_channel_end end = seam_channel_open(line);
    while (seam_channel_group_receive(&end, &word, each, sizeof each)) {
      for (size_t i = get_local_id(0); i < sizeof each; i += get_local_size(0)) ++each[i];
      seam_channel_group_send(&end, &word, each, sizeof each);
    }
  })";

struct svm_rig {
  template <class End>
  void launch(const End& end, plan what) const {
    constexpr bool together = std::is_same_v<typename End::request_type, large>;
    const bool is_3 = device.getInfo<CL_DEVICE_VERSION>().starts_with("OpenCL 3");
    static const auto* const program =
        new cl::Program{build_program(context(), std::string{cl_channel_source} + kernels,
                                      is_3 ? "-cl-std=CL3.0" : "-cl-std=CL2.0")};
    cl::Kernel kernel{*program, together ? "echo_together" : "serve_alone"};
    set_arg(kernel, 0, end);
    kernel.setArg(1, static_cast<int>(what));
    const cl::NDRange group{together ? 16U : 1U};
    const cl::NDRange items = what == plan::crowd_echoes ? cl::NDRange{3} : group;
    detail::cl_check(policy.queue().enqueueNDRangeKernel(kernel, cl::NullRange, items, group),
                     "clEnqueueNDRangeKernel");
  }

  void wait_for_kernels() const { policy.finish(); }

  /// Never destroyed, because the runtime may be first.
  static const cl::Context& context() {
    static const auto* const shared = new cl::Context{opencl_device()};
    return *shared;
  }

  static cl_svm<0, atomics> open_policy() {
    try {
      return cl_svm<0, atomics>{cl::CommandQueue{context()}};
    } catch (const unsupported& lack) {
      skip_unless_expected("cl_svm_atomics", lack.what());
    }
  }

  cl_svm<0, atomics> policy = open_policy();
  cl::Device device = opencl_device();
};

using rigs = std::tuple<svm_rig>;

}  // namespace seam::test::channels

#include "cases.hpp"
#include "loss_cases.hpp"

namespace seam::test::channels {

static_assert(!channel_backend<cl_buffer> && !channel_backend<cl_svm<>>);

TEST_CASE("SVM without atomics is refused, for a policy that works", "[channel]") {
  const svm_rig rig;
  const cl_svm<0, fine> policy{rig.policy.queue()};
  CHECK_THROWS_WITH((channel<int, int, cl_svm<0, fine>>{policy, 1}),
                    Catch::Matchers::ContainsSubstring("cl_svm<0, atomics>"));
}

TEST_CASE("a kernel waits its whole time limit, though its clock is coarse", "[channel]") {
  svm_rig rig;
  using clock = std::chrono::steady_clock;
  for (int round = 0; round < 20; ++round) {
    auto last_answered = clock::now();  // The kernel's last wait began after this.
    auto line = open(rig, 1, plan::echo, {.kernel_timeout = 4ms, .host_timeout = 20s});
    const auto echo_and_fall_silent = [&] {
      for (int left = 20; left > 0; --left) {
        const auto sent = clock::now();
        static_cast<void>(echoed(line, 1));
        last_answered = sent;
        std::this_thread::sleep_for(500us);
      }
      return line.receive();
    };
    CHECK(failure_of(echo_and_fall_silent) == channel_failure::no_request);
    CHECK(clock::now() - last_answered >= 4ms);
  }
}

TEST_CASE("a kernel with another idea of the message is an exception", "[channel]") {
  svm_rig rig;
  auto line = open<message<64>>(rig, 1, plan::echo);
  CHECK(failure_of([&] { return line.receive(); }) == channel_failure::wrong_size);
}

}  // namespace seam::test::channels
