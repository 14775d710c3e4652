// What a loan costs among 1,000 and among 100,000 buffers: when all are resident, and when the
// budget is half of them, so that every other loan evicts one and fetches its own.
#include <cstddef>
#include <string>

#include "support/loan_cost.hpp"
#include "support/rows.hpp"

namespace seam::bench::host_spilling {

const rows added{[] {
  for (const std::size_t count : {std::size_t{1'000}, std::size_t{100'000}}) {
    const auto add = [count](const std::string& method, const auto& open) {
      add_passes("million_loans/" + method + '/' + std::to_string(count), 0,
                 [=] { return cyclic_loans(open(), count); });
    };
    const std::size_t half = count / 2 * loaned_words * sizeof(word);
    add("baseline_pool", [] { return pool<host>{host{}}; });
    add("seam_resident", [] { return spilling{host{}}; });
    add("seam_half_resident", [half] { return spilling{host{}, {.budget = half}}; });
  }
}};

}  // namespace seam::bench::host_spilling
