#include "checkpoint.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <variant>

#include <seam/io/safetensors/load_tensors.hpp>

#include "device.hpp"
#include "errors.hpp"
#include "reaper.hpp"
#include "transfer.hpp"

namespace seam::python {
namespace {

/// PyTorch's names, in the order of `tensor_type`.
constexpr std::array<std::string_view, detail::tensor_types.size()> stored_type_names{
    "bool",
    "float4_e2m1fn_x2",
    "uint8",
    "int8",
    "float8_e5m2",
    "float8_e4m3fn",
    "float8_e8m0fnu",
    "float8_e4m3fnuz",
    "float8_e5m2fnuz",
    "int16",
    "uint16",
    "float16",
    "bfloat16",
    "int32",
    "uint32",
    "float32",
    "complex64",
    "float64",
    "int64",
    "uint64"};

tensor_type stored_type_of(const named_source& source) {
  const std::string_view name = source.layout.type->name;
  const auto* const found = std::ranges::find(stored_type_names, name);
  if (found != stored_type_names.end()) {
    return static_cast<tensor_type>(found - stored_type_names.begin());
  }
  throw wrong_type{"the tensor " + detail::in_quotes(source.name) + " is of " + std::string{name} +
                   ", which safetensors does not have; convert it, or view it as another dtype"};
}

template <backend B>
std::vector<loaded_tensor<B>> load_with_room(std::span<const stored_tensor> wanted,
                                             const B& policy) {
  try {
    return load_tensors(wanted, policy);
  } catch (const out_of_memory&) {
    wait_for_reaper();
    return load_tensors(wanted, policy);
  }
}

/// Saves an array that may have to be reordered on the host, a slab of rows at a time.
void write_in_slabs(const array& from, const file_array<std::byte>& place) {
  constexpr std::size_t slab_bytes = std::size_t{32} << 20U;
  if (from.bytes() <= slab_bytes) {
    transfer reading;
    const transfer::any_end source = reading.source(from);
    reading.run();
    return std::visit([&](const auto& end) { seam::copy(end, place); }, source);
  }
  const auto axis = static_cast<std::size_t>(
      std::ranges::find_if(from.shape, [](std::int64_t extent) { return extent > 1; }) -
      from.shape.begin());
  const std::size_t row_bytes = from.bytes() / static_cast<std::size_t>(from.shape[axis]);
  const auto rows = static_cast<std::int64_t>(std::max<std::size_t>(slab_bytes / row_bytes, 1));
  for (std::int64_t row = 0; row < from.shape[axis]; row += rows) {
    array slab = from;
    slab.data += row * from.strides[axis];
    slab.shape[axis] = std::min(rows, from.shape[axis] - row);
    write_in_slabs(slab, place.slice(static_cast<std::size_t>(row) * row_bytes, slab.bytes()));
  }
}

}  // namespace

open_checkpoint::~open_checkpoint() {
  if (!pinned_for_ || closed_) return;
  detail::report_failure_of([this] {
    auto last = std::make_shared<checkpoint>(*files_);
    files_.reset();
    freed_by_reaper(std::move(last), *pinned_for_);
  });
}

void open_checkpoint::prepare_copy_to(DLDevice target) {
  const std::lock_guard lock{mutex_};
  if (closed_) {
    throw std::invalid_argument{"'" + files_->path() +
                                "' is closed; read its tensors inside the `with` block"};
  }
  if (target.device_type == kDLCUDA && files_->route() == file_route::mapped) pinned_for_ = target;
}

void open_checkpoint::close() {
  {
    const std::lock_guard lock{mutex_};
    if (std::exchange(closed_, true)) return;
  }
  if (!pinned_for_) return files_->close();
  const auto close_files = [files = *files_](void* /*nothing*/) {
    detail::report_failure_of([&] { files.close(); });
  };
  freed_by_reaper({nullptr, close_files}, *pinned_for_);
}

array stored_array::layout() const {
  const std::string_view type = stored_type_names[static_cast<std::size_t>(elements.type())];
  return array::dense(nullptr, cpu, *find_type(type),
                      {elements.shape().begin(), elements.shape().end()});
}

std::vector<tensor> load_stored(std::span<const stored_array* const> wanted, DLDevice device) {
  std::vector<stored_tensor> sources;
  sources.reserve(wanted.size());
  for (const stored_array* each : wanted) sources.push_back(each->source_for(device));
  return with_policy(device, [&](const auto& policy) {
    const auto loaded = load_with_room(sources, policy);
    std::map<const void*, std::shared_ptr<void>> owners;  // By block.
    std::vector<tensor> tensors;
    for (std::size_t i = 0; i < loaded.size(); ++i) {
      const auto& block = loaded[i].block;
      std::shared_ptr<void>& owner = owners[block.get()];
      if (owner.use_count() == 0) {
        owner = freed_by_reaper({block, lend(*block, read_write).data()}, device);
      }
      array elements = wanted[i]->layout();
      elements.data = static_cast<std::byte*>(owner.get()) + loaded[i].offset;
      elements.device = device;
      tensors.emplace_back(owner, std::move(elements));
    }
    return tensors;
  });
}

void save_arrays(std::span<const named_source> tensors, const std::string& path,
                 const save_options& options) {
  transfer sources;  // It has no copies to make, and only keeps the ends.
  checkpoint_writer writer;
  for (const named_source& each : tensors) {
    const array& from = each.layout;
    const tensor_type type = stored_type_of(each);
    const std::vector<std::size_t> shape(from.shape.begin(), from.shape.end());
    const auto add = [&](const auto& end) { writer.add(each.name, type, shape, end); };
    if (each.stored != nullptr) {
      add(each.stored->source_for(cpu));
    } else if (from.size() != 0 &&
               (from.is_dense() || (!from.on_gpu() && from.shape.size() <= most_axes))) {
      std::visit(add, sources.source(from));
    } else {
      writer.add_lazily(each.name, type, shape,
                        [&from](const auto& place) { write_in_slabs(from, place); });
    }
  }
  writer.save(path, options);
}

}  // namespace seam::python
