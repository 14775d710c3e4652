// Borrowed arrays, and the copies between them.
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <seam/platform/fork.hpp>

#include "bindings.hpp"
#include "capsule.hpp"
#include "transfer.hpp"
#include "without_gil.hpp"

namespace seam::python {
namespace nb = nanobind;
using namespace nb::literals;

namespace {

using optional_stream = std::optional<std::uintptr_t>;

/// `strides` count units of `stride_bytes`.
borrowed_array borrow_memory(nb::object owner, std::uintptr_t address, int device,
                             std::string_view dtype, integers shape, integers strides,
                             std::int64_t stride_bytes, bool writable, optional_stream stream) {
  for (std::int64_t& stride : strides) stride *= stride_bytes;
  return {{reinterpret_cast<std::byte*>(address), device_of(device), &type_named(dtype),
           std::move(shape), std::move(strides), stream},
          writable,
          std::move(owner)};
}

borrowed_array borrow_capsule(nb::object capsule, optional_stream stream) {
  auto [layout, writable] = look_into(capsule);
  if (layout.on_gpu()) layout.stream = stream;
  return {std::move(layout), writable, std::move(capsule)};
}

borrowed_array borrow_tensor(const tensor& lent, optional_stream stream) {
  without_gil([&] { lent.wait_for_consumers(); });
  borrowed_array made{lent.layout(), true, nb::none(), lent};
  if (made.layout.on_gpu()) made.layout.stream = stream;
  return made;
}

borrowed_array borrow_stored(const stored_array& stored) {
  return {stored.layout(), false, nb::none(), {}, stored};
}

/// The indices are of any integer type and on any device.
std::optional<integers> read_rows(const borrowed_array* indices) {
  if (indices == nullptr) return std::nullopt;
  integers rows(indices->layout.size());
  transfer reading;
  reading.add({indices->layout}, {array::dense(reinterpret_cast<std::byte*>(rows.data()), cpu,
                                               type_named("int64"), indices->layout.shape)});
  reading.run();
  return rows;
}

/// `_core.Transfer`: copies that are made together. It keeps their arrays until they are over.
class python_transfer {
 public:
  python_transfer() = default;
  python_transfer(const python_transfer&) = delete;
  python_transfer& operator=(const python_transfer&) = delete;

  ~python_transfer() {
    if (copies_) without_gil([this] { copies_.reset(); });
  }

  void add(const borrowed_array& from, const borrowed_array& to, const borrowed_array* from_rows,
           const borrowed_array* to_rows) {
    arrays_.push_back(from);
    arrays_.push_back(to);
    without_gil([&] {
      const selection read{from.layout, read_rows(from_rows)};
      const selection written{to.layout, read_rows(to_rows)};
      from.stored ? copies_->add(from.stored->source_for(to.layout.device), read, written)
                  : copies_->add(read, written);
    });
  }

  void run() {
    finish([](const transfer& copies) { copies.run(); });
  }

  void start() {
    // These leave work on a stream, which the tensor's next consumer has to wait for.
    bool all_on_gpus = true;
    for (const borrowed_array& each : arrays_) all_on_gpus = all_on_gpus && each.layout.on_gpu();
    for (const borrowed_array& each : arrays_) {
      if (each.seam_tensor && (all_on_gpus || each.layout.stream))
        each.seam_tensor->note_consumer();
    }
    without_gil([this] { copies_->start(); });
  }

  [[nodiscard]] bool ready() {
    if (made_in_.inherited()) return true;
    const released_gil released;
    const std::unique_lock lock{mutex_, std::try_to_lock};
    return over_ || (lock && copies_->ready());
  }

  void wait() {
    finish([](const transfer& copies) { copies.wait(); });
  }

 private:
  /// A failure is thrown to every caller.
  void finish(void (*complete)(const transfer&)) {
    // In a forked child, a thread that it does not have may hold the lock.
    if (made_in_.inherited() && !over_) detail::refuse_inherited_copy();
    without_gil([&] {
      if (made_in_.inherited()) return;
      const std::lock_guard lock{mutex_};
      if (over_) return;
      failure_ = detail::failure_of([&] { complete(*copies_); });
      over_ = true;
      copies_.reset();
    });
    std::exchange(arrays_, {}).clear();
    if (failure_) std::rethrow_exception(failure_);
  }

  detail::process_stamp made_in_;
  std::vector<borrowed_array> arrays_;  // Guarded by the GIL.
  std::mutex mutex_;                    // Guards the rest.
  std::unique_ptr<transfer> copies_ = std::make_unique<transfer>();
  std::exception_ptr failure_;
  std::atomic<bool> over_{false};
};

}  // namespace

void bind_copies(nb::module_& module) {
  nb::class_<borrowed_array>{module, "Array"}
      .def_static("of_memory", borrow_memory, "owner"_a, "address"_a, "device"_a, "dtype"_a,
                  "shape"_a, "strides"_a, "stride_bytes"_a, "writable"_a, "stream"_a.none())
      .def_static("of_capsule", borrow_capsule, "capsule"_a, "stream"_a.none())
      .def_static("of_tensor", borrow_tensor, "tensor"_a, "stream"_a.none())
      .def_static("of_stored", borrow_stored, "stored"_a)
      .def_prop_ro("shape", [](const borrowed_array& self) { return tuple_of(self.layout.shape); })
      .def_prop_ro("dtype", [](const borrowed_array& self) { return self.layout.type->name; })
      .def_prop_ro("on_gpu", [](const borrowed_array& self) { return self.layout.on_gpu(); })
      .def_ro("writable", &borrowed_array::writable);
  nb::class_<python_transfer>{module, "Transfer"}
      .def(nb::init<>())
      .def("add", &python_transfer::add, "source"_a, "out"_a, "source_index"_a = nb::none(),
           "out_index"_a = nb::none())
      .def("run", &python_transfer::run)
      .def("start", &python_transfer::start)
      .def("ready", &python_transfer::ready)
      .def("wait", &python_transfer::wait);
}

}  // namespace seam::python
