// Every pair of ends, for `copy` and `copy_async`.
#include <cstddef>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/testing.hpp"
#include "transfer/arrays.hpp"

namespace seam::test::transfers {

using Catch::Matchers::Equals;

namespace matrix {

struct kind_of_end {
  holder of;
  form as;
  bool lent = false;
};

constexpr kind_of_end kinds[] = {
    {holder::vector, form::whole},       {holder::vector, form::slice},
    {holder::vector, form::box},         {holder::container, form::whole},
    {holder::container, form::box},      {holder::container, form::whole, true},
    {holder::buffer, form::whole},       {holder::buffer, form::slice},
    {holder::buffer, form::box},         {holder::buffer, form::whole, true},
    {holder::buffer, form::slice, true}, {holder::buffer, form::box, true},
    {holder::other_buffer, form::slice}, {holder::other_buffer, form::box},
    {holder::host_buffer, form::slice},  {holder::host_buffer, form::box},
    {holder::file, form::whole},         {holder::file, form::slice},
    {holder::file, form::box},           {holder::source, form::whole}};

/// The source or the target of every copy. A slice or a box lies inside a larger array.
class side_of_copy {
 public:
  side_of_copy(std::size_t array, const coordinates<2>& extents, std::size_t margin, int first)
      : whole_{whole_array(array, extents)},
        inner_{{extents[0] + 2 * margin, extents[1] + 3 * margin}, {margin, margin}, extents},
        exact_{counting(whole_.size(), first)},
        larger_{counting(inner_.extents[0] * inner_.extents[1], first)} {}

  [[nodiscard]] const std::vector<int>& values(const kind_of_end& kind) const {
    return kind.as == form::whole ? exact_ : larger_;
  }

  [[nodiscard]] place create(arrays& under_test, const kind_of_end& kind) const {
    under_test.replace(whole_.array, kind.of, values(kind));
    return {whole_.array, kind.as, kind.lent, kind.as == form::whole ? whole_.shape : inner_};
  }

 private:
  place whole_;
  box<2> inner_;
  std::vector<int> exact_;
  std::vector<int> larger_;
};

void check_pairs(arrays& under_test, const coordinates<2>& extents, bool asynchronous) {
  const side_of_copy sources{0, extents, 1, 1};
  const side_of_copy targets{1, extents, 2, 100'000'000};
  for (const kind_of_end& source : kinds) {
    const place from = sources.create(under_test, source);
    const std::vector<int> moved = from.gather(sources.values(source));
    for (const kind_of_end& target : kinds) {
      const place to = targets.create(under_test, target);
      INFO((asynchronous ? "copy_async" : "copy")
           << " from " << describe(source.of, from) << " to " << describe(target.of, to));
      CHECK_NOTHROW(asynchronous ? under_test.copy_async(from, to).wait()
                                 : under_test.copy(from, to));
      std::vector<int> expected = targets.values(target);
      to.scatter(moved, expected);
      CHECK_THAT(difference(under_test.inspect(to.array), expected), Equals(""));
    }
    INFO("the source " << describe(source.of, from));
    CHECK_THAT(difference(under_test.inspect(from.array), sources.values(source)), Equals(""));
  }
}

}  // namespace matrix

void check_every_pair(arrays& under_test) {
  const reported_errors reported;
  for (const bool asynchronous : {false, true}) {
    matrix::check_pairs(under_test, {5, 7}, asynchronous);
    // Just over 1 MiB, from where a copy is staged.
    matrix::check_pairs(under_test, {9, 29'131}, asynchronous);
  }
  CHECK_THAT(reported_errors::take(), Equals(""));
}

}  // namespace seam::test::transfers
