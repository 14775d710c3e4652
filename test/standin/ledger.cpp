#include "ledger.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <utility>

namespace standin {
namespace {

using tally = std::map<std::string, long, std::less<>>;

struct ledger {
  std::mutex mutex;
  std::shared_mutex running;  // Shared by every device_work, which may lock `mutex` meanwhile.
  tally calls;
  tally handles;
  std::vector<std::string> violations;
  std::size_t calls_until_failure = 0;
  std::string failure_pattern;
  std::string failed;
  bool failure_is_loss = false;
};

// Never destroyed: static objects call the drivers while the program exits.
ledger& book() {
  static auto* const instance = new ledger;
  return *instance;
}

constinit machine current_machine;
constinit std::atomic<bool> lost{false};
constinit thread_local int driver_depth = 0;
constinit thread_local int spared_depth = 0;

constexpr std::size_t poisoned_end = std::size_t{16} << 20;

struct locked {
  driver_scope scope;
  std::scoped_lock<std::mutex> lock{book().mutex};
};

bool matches(std::string_view pattern, std::string_view name) {
  const auto bar = pattern.find('|');
  if (bar != std::string_view::npos) {
    return matches(pattern.substr(0, bar), name) || matches(pattern.substr(bar + 1), name);
  }
  if (!pattern.ends_with('*')) return name == pattern;
  return name.starts_with(pattern.substr(0, pattern.size() - 1));
}

long sum(const tally& counts, std::string_view pattern) {
  const locked guard;
  long total = 0;
  for (const auto& [name, count] : counts) total += matches(pattern, name) ? count : 0;
  return total;
}

std::string summary(const tally& counts) {
  const locked guard;
  std::string text;
  for (const auto& [name, count] : counts) {
    if (count != 0) text += name + '=' + std::to_string(count) + ' ';
  }
  return text;
}

// Runs after the destructors of static objects, which can break rules too.
[[gnu::destructor]] void fail_on_violations() {
  const auto left = take_violations();
  if (left.empty()) return;
  std::fprintf(stderr, "stand-in: %zu driver rule(s) broken, first: %s\n", left.size(),
               left.front().c_str());
  std::fflush(nullptr);
  std::_Exit(violation_exit_status);
}

}  // namespace

machine& settings() noexcept { return current_machine; }

scoped_machine::scoped_machine(const machine& wanted)
    : before_{std::exchange(current_machine, wanted)} {}

scoped_machine::~scoped_machine() {
  stop_failing();
  restore_device();
  current_machine = before_;
}

std::size_t calls(std::string_view pattern) {
  return static_cast<std::size_t>(sum(book().calls, pattern));
}

std::string call_summary() { return summary(book().calls); }

void reset_calls() {
  const locked guard;
  book().calls.clear();
}

void fail_call(std::size_t nth, std::string_view pattern) {
  const locked guard;
  book().calls_until_failure = nth;
  book().failure_pattern = pattern;
  book().failed.clear();
  book().failure_is_loss = false;
}

void lose_device_at_call(std::size_t nth) {
  fail_call(nth);
  const locked guard;
  book().failure_is_loss = true;
}

std::string stop_failing() {
  const locked guard;
  book().calls_until_failure = 0;
  return std::exchange(book().failed, {});
}

long live_handles(std::string_view pattern) { return sum(book().handles, pattern); }

std::string handle_summary() { return summary(book().handles); }

std::vector<std::string> take_violations() {
  const locked guard;
  return std::exchange(book().violations, {});
}

void lose_device() noexcept {
  const std::scoped_lock idle{book().running};
  lost = true;
}

void restore_device() noexcept { lost = false; }
bool device_lost() noexcept { return lost; }

device_work::device_work() noexcept {
  book().running.lock_shared();
  may_run_ = !lost;
}

device_work::~device_work() { book().running.unlock_shared(); }

bool inside_driver() noexcept { return driver_depth > 0 || spared_depth > 0; }
spared::spared() noexcept { ++spared_depth; }
spared::~spared() { --spared_depth; }
driver_scope::driver_scope() noexcept { ++driver_depth; }
driver_scope::~driver_scope() { --driver_depth; }

bool count_call(const char* name, bool can_fail) {
  const driver_scope scope;
  ledger& state = book();
  std::unique_lock lock{state.mutex};
  ++state.calls[name];
  if (!can_fail || spared_depth > 0) return false;
  if (state.calls_until_failure == 0 || !matches(state.failure_pattern, name)) return false;
  if (--state.calls_until_failure != 0) return false;
  state.failed = name;
  if (!state.failure_is_loss) return true;
  lock.unlock();
  lose_device();
  return true;
}

void count_handle(const char* kind, long change) {
  const locked guard;
  book().handles[kind] += change;
}

void violation(const std::string& rule) {
  const locked guard;
  std::fprintf(stderr, "stand-in: broken rule: %s\n", rule.c_str());
  book().violations.push_back(rule);
}

void fill_with_poison(void* data, std::size_t bytes) noexcept {
  const std::size_t end = std::min(bytes, poisoned_end);
  std::memset(data, static_cast<int>(poison), end);
  if (bytes == end) return;
  std::memset(static_cast<std::byte*>(data) + bytes - end, static_cast<int>(poison), end);
}

bool still_poisoned(const void* data, std::size_t bytes) noexcept {
  const auto* first = static_cast<const std::byte*>(data);
  const std::size_t end = std::min(bytes, poisoned_end);
  const auto intact = [end](const std::byte* run) {
    return end == 0 || (*run == poison && std::memcmp(run, run + 1, end - 1) == 0);
  };
  return intact(first) && intact(first + bytes - end);
}

}  // namespace standin
