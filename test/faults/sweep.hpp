#pragma once

#include <functional>
#include <string>

namespace faults {

/// What goes wrong in one run of a scenario.
enum class fault { none, driver_call, allocation, lost_device };

/// One run of a scenario, in which at most one thing goes wrong.
class trial {
 public:
  explicit trial(fault planted) : planted_{planted} {}

  /// Runs an operation. If it throws what the fault warrants, it runs again and must then succeed:
  /// that is what "still usable" means. On a lost device the exception ends the scenario instead.
  template <class Operation>
  auto step(const char* name, Operation operation) {
    step_ = name;
    try {
      return operation();
    } catch (...) {
      judge_exception();
      if (planted_ == fault::lost_device) throw;
    }
    return operation();
  }

  /// Data must be right whatever went wrong, unless the user was told that the device is lost.
  void expect(bool holds, const char* what);

  /// Classifies the exception in flight.
  void judge_exception();
  /// Notes the first thing that is wrong with this run.
  void complain(const std::string& text);
  [[nodiscard]] const std::string& complaint() const { return complaint_; }
  [[nodiscard]] int exceptions() const { return exceptions_; }

 private:
  fault planted_;
  const char* step_ = "";
  int exceptions_ = 0;
  std::string complaint_;
};

/// Runs `scenario` once for each driver call and each allocation that it makes, failing that one,
/// and once more for each call, losing the device there. After each run, and after `settle` has
/// waited for the device, no handle, descriptor or heap block may be left and no rule broken.
void sweep(const std::string& name, const std::function<void(trial&)>& scenario,
           const std::function<void()>& settle);

}  // namespace faults
