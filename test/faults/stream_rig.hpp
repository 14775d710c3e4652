#pragma once

#include <catch2/catch_test_macros.hpp>
#include <memory>
#include <seam/seam.hpp>

#include "standin/control.hpp"

namespace faults {

/// A CUDA or HIP policy on device 1 of the stand-in, used from a thread whose device is 0, so that
/// every call has a context to enter and leave. `Runtime` names the API's own calls.
template <class B, class Runtime>
class stream_rig {
 public:
  using options = typename B::options_type;
  using stream = typename Runtime::stream;

  explicit stream_rig(const options& wanted = {}, standin::machine machine = {})
      : machine_{(machine.latency_us = 1000, machine)}, options_{wanted} {
    static_cast<void>(Runtime::set_device(1));
    static_cast<void>(Runtime::create_stream(&queue_, 1));
    static_cast<void>(Runtime::create_stream(&other_, 1));
    static_cast<void>(Runtime::set_device(0));
  }
  stream_rig(const stream_rig&) = delete;
  stream_rig& operator=(const stream_rig&) = delete;
  ~stream_rig() {
    for (stream each : {queue_, other_}) static_cast<void>(Runtime::destroy_stream(each));
  }

  [[nodiscard]] B policy() const { return B{queue_, options_}; }
  [[nodiscard]] stream other_queue() const { return other_; }

  // A callback, unlike a host function, also runs on a lost device, and so frees its argument.
  template <class Loan>
  static void add_one(const Loan& loan, stream on) {
    using view = seam::device_view<int>;
    const auto kernel = [](stream, auto status, void* erased) {
      const std::unique_ptr<view> elements{static_cast<view*>(erased)};
      const standin::device_work running;
      if (!running || static_cast<int>(status) != 0) return;
      for (int& value : *elements) ++value;
    };
    auto* const elements = new view{loan.view()};
    if (static_cast<int>(Runtime::add_callback(on, kernel, elements, 0)) != 0) delete elements;
  }

  static void settle() {
    int current = -1;
    static_cast<void>(Runtime::get_device(&current));
    CHECK(current == 0);
    static_cast<void>(Runtime::set_device(1));
    static_cast<void>(Runtime::synchronize());
    static_cast<void>(Runtime::set_device(0));
  }

 private:
  standin::scoped_machine machine_;
  options options_;
  stream queue_{};
  stream other_{};
};

}  // namespace faults
