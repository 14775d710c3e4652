#pragma once

#include <chrono>
#include <concepts>
#include <thread>

#include <nanobind/nanobind.h>

namespace seam::python {

/// Other Python threads run while this lives.
///
/// Before 3.14, Python ends a daemon thread that asks for the GIL during the exit by unwinding its
/// stack, which in `nanobind::gil_scoped_release` aborts the process. Such a thread stops here.
class released_gil {
 public:
  released_gil() noexcept = default;
  released_gil(const released_gil&) = delete;
  released_gil& operator=(const released_gil&) = delete;

  ~released_gil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      for (;;) std::this_thread::sleep_for(std::chrono::hours{1});
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// Returns `work()`, during which other Python threads run. It must not touch a Python object.
template <std::invocable Work>
auto without_gil(Work work) {
  const released_gil released;
  return work();
}

}  // namespace seam::python
