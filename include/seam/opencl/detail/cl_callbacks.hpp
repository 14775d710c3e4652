#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include <seam/opencl/detail/cl_api.hpp>
#include <seam/transfer/staging_link.hpp>

namespace seam::detail {

/// Runs the callbacks of one in-order queue, on a thread that it starts for the first of them.
/// OpenCL's own callbacks must return at once, and on a busy queue NVIDIA's come milliseconds late.
class cl_callbacks {
 public:
  cl_callbacks() = default;
  cl_callbacks(const cl_callbacks&) = delete;
  cl_callbacks& operator=(const cl_callbacks&) = delete;

  ~cl_callbacks() {
    {
      const std::lock_guard lock{mutex_};
      stopping_ = true;
    }
    added_.notify_one();
    if (thread_.joinable()) thread_.join();
  }

  /// Once `arrived` is complete, runs `callback` and then completes the user event `gate`. If
  /// `arrived` fails, `gate` fails too. It holds both events until then.
  void add(cl_event arrived, cl_event gate, link_callback& callback) {
    if (!thread_.joinable()) thread_ = std::thread{[this] { serve(); }};
    const std::lock_guard lock{mutex_};
    waiting_.emplace_back(arrived, gate, callback);
    added_.notify_one();
  }

 private:
  struct entry {
    entry(cl_event marker, cl_event user_event, link_callback& called)
        : arrived{marker, true}, gate{user_event, true}, callback{called} {}

    cl::Event arrived;
    cl::Event gate;
    link_callback& callback;
  };

  void serve() noexcept {
    for (;;) {
      std::list<entry> next;
      {
        std::unique_lock lock{mutex_};
        added_.wait(lock, [this] { return stopping_ || !waiting_.empty(); });
        if (waiting_.empty()) return;
        next.splice(next.end(), waiting_, waiting_.begin());
      }
      run(next.front());
    }
  }

  // Nobody is left to tell of a failure, and the queue would wait for ever: so each call is tried
  // once more.
  static void run(entry& due) noexcept {
    cl_int status = clWaitForEvents(1, &due.arrived());
    if (status != CL_SUCCESS) status = clWaitForEvents(1, &due.arrived());
    if (status == CL_SUCCESS) due.callback.run(due.callback);
    static_assert(CL_COMPLETE == CL_SUCCESS);
    if (clSetUserEventStatus(due.gate(), status) != CL_SUCCESS) {
      clSetUserEventStatus(due.gate(), status);
    }
  }

  std::mutex mutex_;
  std::condition_variable added_;
  std::list<entry> waiting_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace seam::detail
