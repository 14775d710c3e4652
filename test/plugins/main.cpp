// main FIRST SECOND HANDLER [standard]: uses plug-ins that know nothing of each other. With
// `standard`, they must catch each other's exceptions by the standard base class, and not by
// seam's.
#include "plugin.hpp"

#include <seam/memory/error.hpp>
#include <seam/memory/error_handler.hpp>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include <dlfcn.h>
#include <sys/mman.h>

namespace {

void expect(bool holds, const char* what) {
  if (holds) return;
  std::printf("FAILED: %s\n", what);
  std::exit(1);
}

int reports = 0;
void* const page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

}  // namespace

int main(int count, char** arguments) {
  std::signal(SIGSEGV, [](int) { mprotect(page, 1, PROT_READ | PROT_WRITE); });
  void* const first = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
  void* const second = dlopen(arguments[2], RTLD_NOW | RTLD_LOCAL);
  expect(first != nullptr && second != nullptr, "the plug-ins load");
  const plugin& a = *static_cast<plugin*>(dlsym(first, "plugin_calls"));
  const plugin& b = *static_cast<plugin*>(dlsym(second, "plugin_calls"));

  seam::set_error_handler([](const std::exception&) noexcept { ++reports; });
  b.free_wrongly();
  expect(reports == 1, "the program's handler hears of a plug-in's error");
  void* const third = dlopen(arguments[3], RTLD_NOW | RTLD_LOCAL);
  reinterpret_cast<void (*)(int*)>(dlsym(third, "count_errors_in"))(&reports);
  dlclose(third);
  b.free_wrongly();
  expect(reports == 2, "a plug-in's handler outlives its dlclose");
  seam::set_error_handler(nullptr);

  const caught_as wanted = count > 4 ? caught_as::runtime_error : caught_as::coherence_error;
  expect(a.catches(b.conflict) == wanted && b.catches(a.conflict) == wanted,
         "a plug-in catches the other's exception");
  expect(a.catches([] { throw seam::coherence_error{"thrown"}; }) == wanted, "and the program's");

  void* const grid = a.make_grid();
  bool left = false;
  std::thread other{[&] { left = a.edit_column(grid, 0); }};
  const bool right = b.edit_column(grid, 1);
  other.join();
  expect(left && right, "pads of two plug-ins share a source");

  void* const kept = a.make_vector();
  a.free_vector(b.make_vector());
  dlclose(second);
  *static_cast<volatile char*>(page) = 1;  // The program's own handler mends this.
  a.free_vector(kept);
  std::puts("passed");
}
