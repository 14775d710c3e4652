#include "support/child_process.hpp"
#include "support/host_rig.hpp"
#include "support/sanitizers.hpp"
#include "support/testing.hpp"
#include "support/worker_rig.hpp"

#include <catch2/matchers/catch_matchers_string.hpp>

#include <cmath>
#include <cstdlib>
#include <optional>
#include <random>

#include <sys/mman.h>

namespace seam::test::checked_test {

using Catch::Matchers::ContainsSubstring;
using strict = checked<host>;

void touch_lent_vector() {
  auto values = counting_vector(10, strict{host{}});
  const auto loan = lend(values, read_write);
  static_cast<volatile int&>(values[0]) = 1;
}

int* forbidden_page() {
  return static_cast<int*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

using action = struct sigaction;

action handle_faults(void (*handler)(int, siginfo_t*, void*)) {
  action wanted{};
  action before{};
  wanted.sa_sigaction = handler;
  wanted.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &wanted, &before);
  return before;
}

void open_the_page(int /*signal*/, siginfo_t* info, void* /*context*/) {
  mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
}

TEST_CASE("a foreign fault reaches the earlier handler, and checking goes on", "[checked]") {
  const child_outcome child = in_child([] {
    handle_faults(open_the_page);
    const auto values = counting_vector(10, strict{host{}});
    *static_cast<volatile int*>(forbidden_page()) = 1;
    std::puts("mended");
    touch_lent_vector();
  });
  CHECK_THAT(child.output, ContainsSubstring("mended"));
  CHECK_THAT(child.errors, ContainsSubstring("touched while it was lent"));
}

TEST_CASE("a later handler that chains to the checker's makes no loop", "[checked]") {
  const child_outcome child = in_child([] {
    static action chained;
    static volatile std::sig_atomic_t calls = 0;
    handle_faults(open_the_page);
    auto values = counting_vector(10, strict{host{}});
    chained = handle_faults([](int signal, siginfo_t* info, void* context) {
      calls = calls + 1;
      chained.sa_sigaction(signal, info, context);
    });
    const auto loan = lend(values, read_write);
    *static_cast<volatile int*>(forbidden_page()) = 1;
    std::printf("calls: %d.\n", calls);
    static_cast<volatile int&>(values[0]) = 1;
  });
  CHECK_THAT(child.output, ContainsSubstring("calls: 1."));
  CHECK_THAT(child.errors, ContainsSubstring("touched while it was lent"));
}

TEST_CASE("a foreign fault with no handler kills as it would have", "[checked]") {
  const child_outcome child = in_child([] {
    std::signal(SIGSEGV, SIG_DFL);
    const auto values = counting_vector(10, strict{host{}});
    *static_cast<volatile int*>(forbidden_page()) = 1;
  });
  CHECK(child.signal == SIGSEGV);
  CHECK(child.errors.empty());
}

TEST_CASE("a signal that is sent is not swallowed", "[checked]") {
  const child_outcome child = in_child([] {
    std::signal(SIGSEGV, SIG_DFL);
    const auto values = counting_vector(10, strict{host{}});
    std::raise(SIGSEGV);
  });
  CHECK(child.signal == SIGSEGV);
}

#ifdef SEAM_TEST_ASAN
TEST_CASE("AddressSanitizer still reports the faults that are not seam's", "[checked]") {
  const child_outcome child = in_child([] {
    const auto values = counting_vector(10, strict{host{}});
    *static_cast<volatile int*>(forbidden_page()) = 1;
  });
  CHECK_THAT(child.errors, ContainsSubstring("AddressSanitizer: SEGV"));
}
#endif

// Constructed before the checker's own state, and so destroyed after it would be.
std::optional<vector<int, strict>> freed_at_exit;

TEST_CASE("the end of the program reports leaked blocks, and no others", "[checked]") {
  const child_outcome child = in_child([] {
    const strict policy{host{}};
    freed_at_exit = counting_vector(11, policy);
    [[maybe_unused]] static const auto* volatile const lost = new buffer<char, strict>{777, policy};
  });
  CHECK(child.status == 0);
  CHECK_THAT(child.errors, ContainsSubstring("leaked") && ContainsSubstring("777 bytes"));
  CHECK(child.errors.find("leaked") == child.errors.rfind("leaked"));
}

TEST_CASE("a freed block that waits in a pool is no leak", "[checked]") {
  const child_outcome child = in_child([] {
    const worker_rig<> rig;
    const tracked policy{checked{pool{rig.policy}}};
    {
      auto data = counting_buffer(8, policy);
      seam::fill(data, 1);
    }
    std::exit(0);
  });
  CHECK(child.status == 0);
  CHECK(child.errors.empty());
}

TEST_CASE("a write that stops short of the guard page is found at the free", "[checked]") {
  const child_outcome child = in_child([] {
    const strict policy{host{}};
    auto* const bytes = static_cast<char*>(policy.allocate(10, 256));
    bytes[200] = 0;
    std::puts("not yet");
    policy.deallocate(bytes);
  });
  CHECK_THAT(child.output, ContainsSubstring("not yet"));
  CHECK_THAT(child.errors, ContainsSubstring("past the end") && ContainsSubstring("at byte 200"));
}

TEST_CASE("a write before the start is found", "[checked]") {
  const child_outcome child = in_child([] {
    auto values = counting_vector(10, strict{host{}});
    *static_cast<volatile int*>(values.data() - 1) = 0;
    lend(values, read_only).give_back();
  });
  CHECK_THAT(child.errors, ContainsSubstring("at byte -4"));
}

TEST_CASE("a pool over the checker keeps its blocks apart", "[checked]") {
  const child_outcome child = in_child([] {
    const pool<strict> policy{strict{host{}}};
    auto lent = counting_vector(10, policy);
    auto beside = counting_vector(10, policy);
    const auto loan = lend(lent, read_write);
    std::printf("beside: %d\n", beside[9]);
    std::printf("lent: %d\n", static_cast<volatile int&>(lent[9]));
  });
  CHECK_THAT(child.output, ContainsSubstring("beside: 9") && !ContainsSubstring("lent: "));
  CHECK_THAT(child.errors, ContainsSubstring("touched while it was lent"));
}

TEST_CASE("the host may use all that overlapping and partial loans leave it", "[checked]") {
  constexpr std::size_t size = 6000;
  struct held {
    device_span<const int, strict> loan;
    std::size_t first = 0;
  };
  std::minstd_rand random{7};
  auto values = counting_vector(size, strict{host{}});
  auto model = counting(size);
  std::vector<held> readers(4);
  bool agrees = true;
  for (int step = 0; step < 200; ++step) {
    const std::size_t first = random() % size;
    const std::size_t count = random() % (random() % 2 == 0 ? 8 : 3000) % (size - first);
    readers[random() % 4] = {lend(values, read_only, first, count), first};
    for (std::size_t i = 0; i < size; ++i) {
      bool lent = false;
      for (const held& reader : readers) {
        if (i - reader.first >= reader.loan.size()) continue;
        lent = true;
        agrees = agrees && reader.loan.view()[i - reader.first] == model[i];
      }
      if (!lent) agrees = agrees && ++values[i] == ++model[i];
    }
  }
  readers.clear();
  CHECK(agrees);
  CHECK(contents(values) == model);
}

TEST_CASE("a read in a page that is only partly lent gives poison", "[checked]") {
  const vector<float, strict> floats(4, 1, strict{host{}});
  const vector<double, strict> doubles(3, 1, strict{host{}});
  const auto two_floats = lend(floats, read_only, 1, 2);
  const auto one_double = lend(doubles, read_only, 1, 1);
  CHECK((std::isnan(floats[1]) && std::isnan(floats[2]) && std::isnan(doubles[1])));
  CHECK((floats[0] == 1 && floats[3] == 1 && doubles[0] == 1 && doubles[2] == 1));
}

TEST_CASE("arithmetic in a page that is only partly lent is found", "[checked]") {
  const auto found = []<class T>(T /*kind*/, void (*edit)(T&)) {
    const child_outcome child = in_child([&] {
      vector<T, strict> values(8, strict{host{}});
      const auto loan = lend(values, read_write, 1, 4);
      edit(values[2]);
    });
    return child.errors.find("touched while it was lent") != std::string::npos;
  };
  CHECK(found(0, +[](int& value) { value = -1; }));
  CHECK(found(0.F, +[](float& value) { value += 1; }));
  CHECK(found(0., +[](double& value) { value *= 2; }));
}

TEST_CASE("checked keeps the alignment that its policy promises", "[checked]") {
  const strict policy{host{{.alignment = 16384}}};
  const auto values = counting_vector(3, policy);
  const auto data = counting_buffer(3, policy);
  const auto mapped = data.map(read_only);
  CHECK(detail::address_of(values.data()) % 16384 == 0);
  CHECK(detail::address_of(mapped.data()) % 16384 == 0);
  CHECK(policy.info().name == "checked<host>");
}

TEST_CASE("numbers that look like addresses are left alone outside lend_all", "[checked]") {
  const strict policy{host{}};
  vector<std::uintptr_t, strict> numbers(1, policy);
  const std::uintptr_t number = numbers[0] = detail::address_of(numbers.data());
  CHECK(lend(numbers, read_only).view()[0] == number);
}

template <class Bug>
void check_report(const char* finding, Bug bug) {
  const child_outcome child = in_child(bug);
  CHECK(child.signal == SIGABRT);
  CHECK_THAT(child.errors, ContainsSubstring(finding));
}

TEST_CASE("a vector that shrinks while it is lent is found", "[checked]") {
  check_report("dropped elements while they were lent", [] {
    auto values = counting_vector(5000, strict{host{}});
    {
      const auto head = lend(values, read_write, 0, 10);
      values.pop_back();  // Not lent, and so no bug.
    }
    const auto loan = lend(values, read_only);
    values.resize(10);
  });
}

TEST_CASE("a kernel's write beside a partial loan is found", "[checked]") {
  check_report("outside its loan\n  block:  20000 bytes", [] {
    const worker_rig<> rig;
    auto values = counting_vector(5000, checked{rig.policy});
    const auto neighbour = lend(values, read_write, 60, 10);
    rig.add(neighbour, neighbour, 1);
    add_to(rig, values, 1, 10, 50);
    const auto loan = lend(values, read_write, 10, 40);
    rig.policy.queue().enqueue([past = loan.data() + 40] { *past = -5; });
  });
}

TEST_CASE("a use after free is found while a part is still lent", "[checked]") {
  check_report("used after it was freed", [] {
    std::optional values{counting_vector(5000, strict{host{}})};
    volatile int* const first = values->data();
    const auto loan = lend(*values, read_write, 0, 10);
    values.reset();
    first[4000] = 1;
  });
}

TEST_CASE("a kernel's write past its tile is found", "[checked]") {
  check_report("a kernel wrote past the end", [] {
    auto array = counting(256);
    for_each_tile(strict{host{}}, std::tuple{tile_update{array, tiling<1>{256, 64}}},
                  [](auto& tile) {
                    const auto loan = lend(tile, read_write);
                    if (tile.index() == 0) loan.data()[64] = 7;
                  });
  });
}

TEST_CASE("the handler survives being saved and restored with signal", "[checked]") {
  check_report("touched while it was lent", [] {
    auto values = counting_vector(10, strict{host{}});
    const auto loan = lend(values, read_write);
    std::signal(SIGSEGV, std::signal(SIGSEGV, SIG_DFL));
    static_cast<volatile int&>(values[0]) = 1;
  });
}

}  // namespace seam::test::checked_test
