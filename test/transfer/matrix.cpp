// Every pair of ends, for `copy`, `copy_async` and a `copy_batch`.
#include <cstddef>
#include <span>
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
  lent through = lent::no;
  bool flipped = false;  ///< It is then only a source.
};

using kinds = std::span<const kind_of_end>;

constexpr kind_of_end plain_ends[] = {{holder::vector, form::whole},
                                      {holder::vector, form::slice},
                                      {holder::vector, form::box},
                                      {holder::container, form::whole},
                                      {holder::container, form::box},
                                      {holder::container, form::whole, lent::whole},
                                      {holder::buffer, form::whole},
                                      {holder::buffer, form::slice},
                                      {holder::buffer, form::box},
                                      {holder::buffer, form::whole, lent::whole},
                                      {holder::buffer, form::slice, lent::whole},
                                      {holder::buffer, form::box, lent::whole},
                                      {holder::other_buffer, form::slice},
                                      {holder::other_buffer, form::box},
                                      {holder::host_buffer, form::slice},
                                      {holder::host_buffer, form::box},
                                      {holder::file, form::whole},
                                      {holder::file, form::slice},
                                      {holder::file, form::box},
                                      {holder::source, form::whole}};

/// Ends that reorder or convert the elements of another end, or reach them in another way.
constexpr kind_of_end views[] = {{holder::vector, form::indexed},
                                 {holder::container, form::indexed},
                                 {holder::container, form::indexed, lent::blocks},
                                 {holder::buffer, form::indexed},
                                 {holder::buffer, form::indexed, lent::whole},
                                 {holder::buffer, form::indexed, lent::blocks},
                                 {holder::other_buffer, form::indexed},
                                 {holder::host_buffer, form::indexed},
                                 {holder::file, form::indexed},
                                 {holder::source, form::indexed},
                                 {holder::vector, form::transposed},
                                 {holder::doubles, form::slice},
                                 {holder::doubles, form::transposed},
                                 {holder::doubles, form::indexed},
                                 {holder::file, form::indexed, lent::no, true},
                                 {holder::mapped_file, form::slice},
                                 {holder::mapped_file, form::indexed}};

/// What an end meets where all the pairs would take too long.
constexpr kind_of_end partners[] = {{holder::buffer, form::slice}, {holder::buffer, form::indexed}};

enum class call : unsigned char { copy, copy_async, batch };

/// The source or the target of every copy. All but a whole array lie inside a larger array.
class side_of_copy {
 public:
  /// An indexed end has that many `blocks`.
  side_of_copy(std::size_t array, const coordinates<2>& extents, std::size_t margin,
               std::size_t blocks, int first)
      : whole_{whole_array(array, extents)},
        inner_{{extents[0] + 2 * margin, extents[1] + 3 * margin}, {margin, margin}, extents},
        blocks_{blocks},
        exact_{counting(whole_.size(), first)},
        larger_{counting(inner_.extents[0] * inner_.extents[1], first)} {}

  [[nodiscard]] const std::vector<int>& values(const kind_of_end& kind) const {
    return kind.as == form::whole ? exact_ : larger_;
  }

  [[nodiscard]] place create(arrays& under_test, const kind_of_end& kind) const {
    under_test.replace(whole_.array, kind.of, values(kind));
    place part{whole_.array, kind.as, kind.through, kind.as == form::whole ? whole_.shape : inner_};
    if (kind.as != form::indexed) return part;
    // The blocks go backwards from the end of the array, with a gap, and the first two touch.
    const std::size_t last = larger_.size() / (part.size() / blocks_) - 1;
    part.blocks = {last - 1, last};
    while (part.blocks.size() < blocks_) part.blocks.push_back(last - 1 - part.blocks.size());
    return part;
  }

 private:
  place whole_;
  box<2> inner_;
  std::size_t blocks_;
  std::vector<int> exact_;
  std::vector<int> larger_;
};

void make_copy(arrays& under_test, const place& from, const place& to, call by) {
  if (by == call::copy) return under_test.copy(from, to);
  if (by == call::copy_async) return under_test.copy_async(from, to).wait();
  copy_batch batch;
  under_test.add_to_batch(batch, from, to, [&] { seam::copy(batch); });
}

void check_pairs(arrays& under_test, const side_of_copy& sources, kinds source_kinds,
                 const side_of_copy& targets, kinds target_kinds, call by) {
  constexpr const char* calls[] = {"copy", "copy_async", "a batch"};
  for (const kind_of_end& source : source_kinds) {
    place from = sources.create(under_test, source);
    from.flipped = source.flipped;
    const std::vector<int> moved = from.gather(sources.values(source));
    for (const kind_of_end& target : target_kinds) {
      if (target.flipped) continue;
      const place to = targets.create(under_test, target);
      INFO(calls[static_cast<int>(by)] << " from " << describe(source.of, from) << " to "
                                       << describe(target.of, to));
      CHECK_NOTHROW(make_copy(under_test, from, to, by));
      std::vector<int> expected = targets.values(target);
      to.scatter(moved, expected);
      CHECK_THAT(difference(under_test.inspect(to.array), expected), Equals(""));
    }
    INFO("the source " << describe(source.of, from));
    CHECK_THAT(difference(under_test.inspect(from.array), sources.values(source)), Equals(""));
  }
}

void check_small_pairs(arrays& under_test) {
  const side_of_copy sources{0, {5, 7}, 1, 5, 1};
  const side_of_copy targets{1, {5, 7}, 2, 7, 100'000'000};
  std::vector<kind_of_end> all(std::begin(plain_ends), std::end(plain_ends));
  all.insert(all.end(), std::begin(views), std::end(views));
  check_pairs(under_test, sources, all, targets, all, call::copy);
  check_pairs(under_test, sources, all, targets, all, call::copy_async);
  check_pairs(under_test, sources, all, targets, partners, call::batch);
  check_pairs(under_test, sources, partners, targets, all, call::batch);
}

void check_large_pairs(arrays& under_test) {
  // Just over 1 MiB, from where a copy is staged. The blocks have 9,711 and 6,723 elements.
  const coordinates<2> extents{9, 29'133};
  const side_of_copy sources{0, extents, 1, 27, 1};
  const side_of_copy targets{1, extents, 2, 39, 100'000'000};
  for (const call by : {call::copy, call::copy_async}) {
    check_pairs(under_test, sources, plain_ends, targets, plain_ends, by);
    check_pairs(under_test, sources, views, targets, partners, by);
    check_pairs(under_test, sources, partners, targets, views, by);
  }
}

}  // namespace matrix

void check_every_pair(arrays& under_test) {
  const reported_errors reported;
  matrix::check_small_pairs(under_test);
  matrix::check_large_pairs(under_test);
  CHECK_THAT(reported_errors::take(), Equals(""));
}

}  // namespace seam::test::transfers
