#include "support/testing.hpp"
#include "support/worker_rig.hpp"

#include <optional>
#include <utility>
#include <vector>

namespace seam::test::custom_policy_tests {

const bool registered = conformance_suite<worker_rig<>>("custom_policy");

/// An adaptor that changes nothing must behave as its upstream does.
template <class B>
struct forwarded : basic_policy<forwarding_driver<B>> {
  forwarded(const B& upstream) : basic_policy<forwarding_driver<B>>{std::in_place, upstream} {}
};

const bool forwards = conformance_suite<adapted<worker_rig<>, forwarded>>("forwarding_driver");

using event_list = std::vector<std::pair<block_event, std::size_t>>;

struct listening_driver : worker_driver {
  static constexpr release_rule release = release_rule::defer;
  static bool has_loans() { return true; }
  void notify(memory& /*of*/, block_event what, std::size_t offset) {
    events.emplace_back(what, offset);
  }
  event_list events;
};

TEST_CASE("a driver is notified of its allocations through an adaptor", "[custom_policy]") {
  using upstream = basic_policy<listening_driver>;
  const upstream device{std::in_place};
  const forwarded<upstream> policy{device};
  const event_list& events = device.driver().events;

  SECTION("a buffer that is freed during a loan is orphaned, and retired when that ends") {
    std::optional<buffer<int, forwarded<upstream>>> data{std::in_place, 4U, policy};
    {
      const auto loan = lend(*data, overwrite);
      data.reset();
      CHECK(events == event_list{{block_event::orphaned, 0}});
    }
    CHECK(events == event_list{{block_event::orphaned, 0}, {block_event::retired, 0}});
  }

  SECTION("an element that a container destroys is named by its offset") {
    vector<int, forwarded<upstream>> values(4, policy);
    values.pop_back();
    CHECK(events == event_list{{block_event::element_destroyed, 3 * sizeof(int)}});
  }
}

}  // namespace seam::test::custom_policy_tests
