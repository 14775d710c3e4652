#include "transfer.hpp"

#include <algorithm>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>

#include "conversions.hpp"
#include "errors.hpp"

namespace seam::python {
namespace {

void check_rows(const selection& elements, const std::string& argument) {
  if (!elements.rows) return;
  if (elements.whole.shape.empty()) {
    throw std::invalid_argument{argument + " needs an array with at least one axis"};
  }
  const std::int64_t count = elements.whole.shape[0];
  const auto outside = std::ranges::find_if(
      *elements.rows, [count](std::int64_t row) { return row < 0 || row >= count; });
  if (outside == elements.rows->end()) return;
  throw std::out_of_range{argument + '[' + std::to_string(outside - elements.rows->begin()) +
                          "] is " + std::to_string(*outside) + ", but the array has " +
                          std::to_string(count) + " rows, which are counted from 0"};
}

integers sorted(integers rows) {
  std::ranges::sort(rows);
  return rows;
}

void check_target(const selection& to) {
  if (to.whole.may_overlap_itself()) {
    throw std::invalid_argument{
        "elements of out may share memory, as those of a broadcast array do; give an array in "
        "which each has its own"};
  }
  if (!to.rows) return;
  const integers rows = sorted(*to.rows);
  if (const auto twice = std::ranges::adjacent_find(rows); twice != rows.end()) {
    throw std::invalid_argument{"out_index names row " + std::to_string(*twice) +
                                " twice; name each row once"};
  }
}

/// Returns whether there is anything to copy.
bool check_copy(const selection& from, const selection& to) {
  check_rows(from, "source_index");
  check_rows(to, "out_index");
  const integers shape = from.shape();
  if (shape != to.shape()) {
    throw std::invalid_argument{"cannot copy the shape " + tuple_text(shape) + " into " +
                                tuple_text(to.shape()) + "; they must be equal"};
  }
  if (!converts(*from.whole.type, *to.whole.type)) {
    throw wrong_type{"cannot convert " + std::string{from.whole.type->name} + " to " +
                     std::string{to.whole.type->name} +
                     "; convert it with the array's own library first"};
  }
  check_target(to);
  return std::ranges::find(shape, 0) == shape.end();
}

/// Whether writing `to` may change `from`. Other rows of one dense array cannot.
bool may_alias(const selection& from, const selection& to) {
  const std::span<std::byte> read = from.whole.footprint();
  const std::span<std::byte> written = to.whole.footprint();
  if (read.data() >= written.data() + written.size()) return false;
  if (written.data() >= read.data() + read.size()) return false;
  if (!from.rows || !to.rows || read.data() != written.data() || from.whole.type != to.whole.type ||
      !from.whole.is_dense() || !to.whole.is_dense()) {
    return true;
  }
  const integers targets = sorted(*to.rows);
  return std::ranges::any_of(
      *from.rows, [&](std::int64_t row) { return std::ranges::binary_search(targets, row); });
}

bool can_be_an_end(const selection& elements) noexcept {
  return !elements.whole.on_gpu() || elements.rows || elements.whole.is_row_major();
}

/// A GPU copies runs of a few bytes so slowly that it pays to download small gaps too.
bool has_small_gaps(const array& whole) {
  constexpr std::size_t long_run = 64;
  constexpr std::size_t most_waste = 16;
  array own = whole;
  array unused = whole;
  align_axes(own, unused, 0);
  if (own.is_dense()) return false;
  const std::size_t element = own.type->bytes();
  const bool has_runs = own.strides.back() == static_cast<std::int64_t>(element);
  return element * static_cast<std::size_t>(has_runs ? own.shape.back() : 1) < long_run &&
         own.footprint().size() / most_waste <= own.bytes();
}

/// The same elements in the same order, on as few axes as `align_axes` leaves without sorting.
selection with_joined_axes(selection elements) {
  array& whole = elements.whole;
  array in_order = array::dense(nullptr, cpu, *whole.type, whole.shape);
  align_axes(in_order, whole, elements.rows ? 1 : 0);
  return elements;
}

}  // namespace

void transfer::add(const selection& from, const selection& to) {
  if (!check_copy(from, to)) return;
  may_alias(from, to) ? plan({copy_on_host(from)}, to) : plan(from, to);
}

void transfer::add_stored(host_part bytes, const selection& from, const selection& to) {
  if (!check_copy(from, to)) return;
  if (from.rows) bytes = rows_of(std::move(bytes), from.whole.shape[0], *from.rows);
  const byte_end<host_part> read{converted_part(bytes, *from.whole.type, *to.whole.type)};
  const selection joined = with_joined_axes(to);
  if (joined.whole.shape.size() <= most_axes && can_be_an_end(joined)) {
    return add_ends(read, end_for(joined));
  }
  const selection between{temporary(*to.whole.type, to.shape())};
  add_ends(read, end_for(with_joined_axes(between)));
  plan(between, to);
}

transfer::any_end transfer::source(const array& from) {
  const selection joined = with_joined_axes({from});
  if (joined.whole.shape.size() <= most_axes && can_be_an_end(joined)) return end_for(joined);
  const selection between{temporary(*from.type, from.shape)};
  plan({from}, between);
  return end_for(with_joined_axes(between));
}

void transfer::start() {
  pending_ = copy_async(batch_);
  for (wrapped_array& each : wrapped_) {
    if (!each.has_stream) continue;
    lend(each.footprint, read_write).give_back();
    // Ending the buffer then waits for the copy, and not for later work on the stream.
    each.footprint.policy().fence_loans();
  }
}

/// The host can take its elements in any order, so a GPU's end decides the order of the copy. What
/// a GPU cannot do alone, which is to convert or to reorder, is done on the host.
void transfer::plan(const selection& from, const selection& to) {
  selection read = from;
  selection written = to;
  array& source = read.whole;
  array& target = written.whole;
  const bool between_gpus = source.on_gpu() && target.on_gpu();
  const bool downloads = source.on_gpu() && !target.on_gpu();
  const std::size_t first = from.rows || to.rows ? 1 : 0;
  downloads ? align_axes(source, target, first) : align_axes(target, source, first);
  if (!can_be_an_end(read) || !can_be_an_end(written) ||
      (between_gpus && source.type != target.type) ||
      (downloads && !from.rows && has_small_gaps(source))) {
    return plan({copy_on_host(from)}, to);
  }
  // An array without a stream takes the other's, so that seam's own never has to wait for that.
  if (between_gpus && source.device.device_id == target.device.device_id) {
    if (!source.stream) source.stream = target.stream;
    if (!target.stream) target.stream = source.stream;
  }
  add_aligned(read, written);
}

void transfer::add_aligned(const selection& from, const selection& to) {
  if (from.whole.shape.size() > most_axes) {
    const std::size_t axis = from.rows || to.rows ? 1 : 0;
    const auto step_of = [axis](selection part, std::int64_t step) {
      part.whole.data += step * part.whole.strides[axis];
      part.whole.shape.erase(part.whole.shape.begin() + static_cast<std::ptrdiff_t>(axis));
      part.whole.strides.erase(part.whole.strides.begin() + static_cast<std::ptrdiff_t>(axis));
      return part;
    };
    for (std::int64_t step = 0; step < from.whole.shape[axis]; ++step) {
      add_aligned(step_of(from, step), step_of(to, step));
    }
    return;
  }
  const element_type& source = *from.whole.type;
  const element_type& target = *to.whole.type;
  if (&source == &target) return add_ends(end_for(from), end_for(to));
  if (from.whole.on_gpu()) {
    add_ends(end_for(from), byte_end<host_part>{converted_part(host_end(to), target, source)});
  } else {
    add_ends(byte_end<host_part>{converted_part(host_end(from), source, target)}, end_for(to));
  }
}

void transfer::add_ends(any_end from, any_end to) {
  std::visit([this](auto& read, auto& written) { batch_.add(read, written); }, from, to);
}

transfer::any_end transfer::end_for(const selection& elements) {
  const array& whole = elements.whole;
  if (!whole.on_gpu()) return byte_end<host_part>{host_end(elements)};
  wrapped_.push_back({wrap_footprint(whole), whole.stream.has_value()});
  return byte_end<gpu_part>{gpu_end(elements, wrapped_.back().footprint)};
}

array transfer::temporary(const element_type& type, integers shape) {
  array made = array::dense(nullptr, cpu, type, std::move(shape));
  temporaries_.push_back(std::make_unique_for_overwrite<std::byte[]>(made.bytes()));
  made.data = temporaries_.back().get();
  return made;
}

/// The result has no indices. An element that a GPU's array repeats crosses the link only once.
array transfer::copy_on_host(const selection& from) {
  if (from.rows || !from.whole.on_gpu()) {
    array made = temporary(*from.whole.type, from.shape());
    plan(from, {made});
    return made;
  }
  array distinct = from.whole;
  for (std::size_t d = 0; d < distinct.shape.size(); ++d) {
    if (distinct.strides[d] == 0) distinct.shape[d] = 1;
  }
  if (distinct.may_overlap_itself() || has_small_gaps(distinct)) {
    const std::span<std::byte> footprint = distinct.footprint();
    array all = array::dense(footprint.data(), distinct.device, *find_type("uint8"),
                             {static_cast<std::int64_t>(footprint.size())});
    all.stream = distinct.stream;
    return {copy_on_host({all}).data + (distinct.data - footprint.data()), cpu, distinct.type,
            from.whole.shape, from.whole.strides};
  }
  array made = temporary(*distinct.type, distinct.shape);
  plan({distinct}, {made});
  for (std::size_t d = 0; d < distinct.shape.size(); ++d) {
    if (distinct.strides[d] == 0) made.strides[d] = 0;
  }
  made.shape = from.whole.shape;
  return made;
}

}  // namespace seam::python
