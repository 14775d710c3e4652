#include "device.hpp"

#include <charconv>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <type_traits>

#include "policies.hpp"
#include "safetensors_header.hpp"

namespace seam::python {
namespace {

template <dlpack_backend B>
tensor make_tensor(buffer<std::byte, B>&& filled, std::span<const std::int64_t> shape,
                   DLDataType type) {
  std::function<void()> wait = device_wait(filled.policy());
  return {std::make_shared<shared_memory>(
      owned_tensor{to_dlpack(std::move(filled), shape, {.type = type})}, std::move(wait))};
}

/// The tensors of a safetensors file, and the part of the file that holds their data.
struct checked_file {
  std::vector<stored_tensor> tensors;
  file_array<const std::byte> data;
};

checked_file open_safetensors(const std::string& path) try {
  constexpr std::size_t longest_header = 100'000'000;  // The format's own limit.
  const file_array<const std::byte> file{path};
  std::uint64_t length = 0;
  if (file.size() < sizeof length) throw std::invalid_argument{"it is shorter than 8 bytes"};
  seam::copy(file.slice(0, sizeof length), std::as_writable_bytes(std::span{&length, 1}));
  if (length > longest_header || length > file.size() - sizeof length) {
    throw std::invalid_argument{"its header claims " + std::to_string(length) +
                                " bytes, but the file has " + std::to_string(file.size()) +
                                " and the limit is " + std::to_string(longest_header)};
  }
  std::string header(length, '\0');
  seam::copy(file.slice(sizeof length, length), std::as_writable_bytes(std::span{header}));
  const std::size_t start = sizeof length + length;
  return {parse_safetensors_header(header, file.size() - start),
          file.slice(start, file.size() - start)};
} catch (const std::invalid_argument& fault) {
  throw std::invalid_argument{"cannot load '" + path + "' as safetensors: " + fault.what()};
}

/// Gives each tensor a buffer of its own, so that one which is kept does not keep the others. The
/// next ones are allocated while the earlier copies are on their way.
template <backend B>
std::vector<buffer<std::byte, B>> read_tensors(const checked_file& file, const B& policy) {
  constexpr std::size_t copies_in_flight = 32;
  std::vector<buffer<std::byte, B>> buffers;
  std::vector<pending_copy> copies(copies_in_flight);
  for (const stored_tensor& each : file.tensors) {
    pending_copy& oldest = copies[buffers.size() % copies.size()];
    auto& target = buffers.emplace_back(each.bytes, policy);
    oldest.wait();
    oldest = copy_async(file.data.slice(each.offset, each.bytes), target);
  }
  for (pending_copy& each : copies) each.wait();
  return buffers;
}

}  // namespace

DLDevice parse_device(std::string_view name) {
  if (name == "cpu") return cpu;
  if (name == "cuda") return {kDLCUDA, current_gpu()};
  if (constexpr std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
    int ordinal = 0;
    const auto [end, fault] = std::from_chars(name.begin() + prefix.size(), name.end(), ordinal);
    if (fault == std::errc{} && end == name.end() && ordinal >= 0) return {kDLCUDA, ordinal};
  }
  throw std::invalid_argument{"the device is '" + std::string{name} +
                              "'; give 'cpu', 'cuda' or 'cuda:N'"};
}

std::string name_of(DLDevice device) {
  return device.device_type == kDLCPU ? "cpu" : "cuda:" + std::to_string(device.device_id);
}

backend_info describe(DLDevice device) {
  return with_policy(device, [](const auto& policy) { return policy.info(); });
}

std::optional<std::uintptr_t> stream_of(DLDevice device) {
  return with_policy(device, []<backend B>(const B& policy) -> std::optional<std::uintptr_t> {
    if constexpr (std::is_pointer_v<queue_of<B>>) {
      return reinterpret_cast<std::uintptr_t>(policy.queue());
    } else {
      return std::nullopt;
    }
  });
}

tensor copy_tensor(const DLTensor& source, DLDevice target) {
  // It has no deleter, because the caller keeps the memory.
  DLManagedTensorVersioned borrowed{
      {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION}, {}, {}, 0, source};
  return with_policy(source.device, [&](const auto& here) {
    const auto from = from_dlpack<const std::byte>(&borrowed, here);
    return with_policy(target, [&]<backend B>(const B& there) {
      buffer<std::byte, B> to{from->size(), there};
      seam::copy(*from, to);
      return make_tensor(std::move(to), {source.shape, source.shape + source.ndim}, source.dtype);
    });
  });
}

std::vector<std::pair<std::string, tensor>> load_safetensors(const std::string& path,
                                                             DLDevice target) {
  const checked_file file = open_safetensors(path);
  return with_policy(target, [&](const auto& policy) {
    auto buffers = read_tensors(file, policy);
    std::vector<std::pair<std::string, tensor>> loaded;
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const stored_tensor& each = file.tensors[i];
      loaded.emplace_back(each.name, make_tensor(std::move(buffers[i]), each.shape, each.type));
    }
    return loaded;
  });
}

}  // namespace seam::python
