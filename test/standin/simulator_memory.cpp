#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "simulator.hpp"

namespace standin::gpu {
namespace {

using lock = std::scoped_lock<std::mutex>;

struct shared_file {
  int device = 0;
  std::size_t bytes = 0;
  bool dedicated = false;
  int imports = 0;
};

struct import {
  int descriptor = -1;
  std::size_t bytes = 0;
  context* owner = nullptr;
  int mappings = 0;
};

struct block {
  region extent;
  std::shared_ptr<void> storage;
  import* source = nullptr;
  std::atomic<bool> released{false};
  std::function<bool()> out_of_reach;
};
using block_ptr = std::shared_ptr<block>;

struct address_space {
  std::mutex mutex;
  std::map<const std::byte*, block_ptr> live;
  std::vector<block_ptr> quarantine;
  std::set<std::pair<int, int>> peers;
  std::map<ino_t, shared_file> exports;
  std::map<void*, std::unique_ptr<import>> imports;
};

address_space& state() {
  static auto* const instance = new address_space;
  return *instance;
}

const char* kind_of(space where) {
  constexpr std::array names{"", "device_memory", "imported_pointer", "pinned_memory",
                             "registered_memory"};
  return names.at(static_cast<std::size_t>(where));
}

ino_t file_of(int descriptor) {
  struct stat about{};
  return fstat(descriptor, &about) == 0 ? about.st_ino : 0;
}

block_ptr overlapping(const void* address, std::size_t bytes) {
  const auto* first = static_cast<const std::byte*>(address);
  const auto next = state().live.lower_bound(first + bytes);
  if (next == state().live.begin()) return nullptr;
  const block_ptr& found = std::prev(next)->second;
  return first < found->extent.base + found->extent.bytes ? found : nullptr;
}

block& add(space where, void* base, std::size_t bytes, std::shared_ptr<void> storage) {
  auto made = std::make_shared<block>();
  made->extent = {where, static_cast<std::byte*>(base), bytes, bound_context()};
  made->storage = std::move(storage);
  count_handle(kind_of(where), 1);
  return *(state().live[made->extent.base] = made);
}

// One end of a copy or fill. It has no block if it is pageable.
struct operand {
  block_ptr memory;
  bool in_bounds = true;

  operand(const void* address, std::size_t bytes) {
    const lock held{state().mutex};
    memory = overlapping(address, 1);
    if (!memory) return;
    const auto offset = static_cast<const std::byte*>(address) - memory->extent.base;
    in_bounds = bytes <= memory->extent.bytes - static_cast<std::size_t>(offset);
  }

  [[nodiscard]] bool on_device() const { return memory && memory->extent.on_device(); }

  [[nodiscard]] bool read_only() const { return memory && memory->extent.read_only; }

  [[nodiscard]] bool usable() const {
    if (!memory || !memory->released) return true;
    misuse(std::string{kind_of(memory->extent.where)} + " was released before a copy or fill ran");
    return false;
  }
};

bool are_peers(int a, int b) {
  const lock held{state().mutex};
  return a == b || state().peers.contains({a, b}) || state().peers.contains({b, a});
}

bool has_unwritable_page(const void* address, std::size_t bytes) {
  const auto first = reinterpret_cast<std::uintptr_t>(address);
  std::ifstream mappings{"/proc/self/maps"};
  for (std::string line; std::getline(mappings, line);) {
    char* rest = nullptr;
    const std::uintptr_t begin = std::strtoull(line.c_str(), &rest, 16);
    const std::uintptr_t end = std::strtoull(rest + 1, &rest, 16);
    if (begin < first + bytes && first < end && rest[2] != 'w') return true;
  }
  return false;
}

void copy_rows(const rectangle& shape) {
  for (std::size_t row = 0; row < shape.height; ++row) {
    std::memmove(static_cast<std::byte*>(shape.to) + row * shape.to_pitch,
                 static_cast<const std::byte*>(shape.from) + row * shape.from_pitch, shape.width);
  }
}

}  // namespace

region locate(const void* address) {
  const operand found{address, 1};
  return found.memory ? found.memory->extent : region{};
}

std::size_t free_device_bytes() {
  const lock held{state().mutex};
  std::size_t left = settings().device_bytes;
  for (const auto& [base, entry] : state().live) {
    const region& used = entry->extent;
    if (used.where != space::device || used.owner->device != bound_context()->device) continue;
    left -= std::min(left, used.bytes);
  }
  return left;
}

status allocate(void** address, std::size_t bytes, space where, bool managed) {
  *address = nullptr;
  if (bytes == 0) return status::ok;
  if (bytes > (where == space::device ? free_device_bytes() : settings().device_bytes)) {
    return status::out_of_memory;
  }
  // Aligned as promised and no better, so that code which assumes more fails.
  constexpr std::size_t alignment = 256;
  void* raw = nullptr;
  if (posix_memalign(&raw, 2 * alignment, bytes + alignment) != 0) return status::out_of_memory;
  *address = static_cast<std::byte*>(raw) + alignment;
  fill_with_poison(*address, bytes);
  const lock held{state().mutex};
  add(where, *address, bytes, {raw, std::free}).extent.managed = managed;
  return status::ok;
}

status register_host(void* address, std::size_t bytes, bool read_only) {
  if (address == nullptr || bytes == 0) return misuse("an empty range");
  if (read_only && !settings().pins_read_only) return status::not_supported;
  if (!read_only && has_unwritable_page(address, bytes)) return status::invalid_value;
  if (bytes > settings().device_bytes) return status::out_of_memory;
  const lock held{state().mutex};
  if (overlapping(address, bytes)) return status::already_registered;
  add(space::registered, address, bytes, {}).extent.read_only = read_only;
  return status::ok;
}

status release(void* address, space where) {
  if (address == nullptr) return status::ok;
  const lock held{state().mutex};
  const block_ptr found = overlapping(address, 1);
  if (!found || found->extent.base != address ||
      (found->extent.where != where && !(where == space::device && found->extent.on_device()))) {
    return misuse(std::string{"not the start of live "} + kind_of(where),
                  where == space::registered ? status::not_registered : status::invalid_value);
  }
  if (found->source != nullptr) {
    if (found->extent.owner != current_context()) misuse("the allocating context is not current");
    --found->source->mappings;
  }
  forget_export(address);
  found->released = true;
  state().live.erase(found->extent.base);
  count_handle(kind_of(found->extent.where), -1);
  found->out_of_reach = all_work_so_far();
  if (found->storage && !found->out_of_reach()) {
    fill_with_poison(address, found->extent.bytes);
    state().quarantine.push_back(found);
  }
  return status::ok;
}

void inspect_released_memory() {
  const lock held{state().mutex};
  std::erase_if(state().quarantine, [](const block_ptr& old) {
    if (!old->out_of_reach()) return false;
    if (!still_poisoned(old->extent.base, old->extent.bytes)) {
      violation(std::string{kind_of(old->extent.where)} + " was written after its release");
    }
    return true;
  });
}

status copy(const rectangle& shape, direction way, void* stream, bool asynchronous) {
  if (shape.width == 0 || shape.height == 0) return status::ok;
  if (shape.to == nullptr || shape.from == nullptr) return misuse("a null pointer");
  if (shape.width > std::min(shape.to_pitch, shape.from_pitch)) return misuse("width above pitch");
  const operand to{shape.to, (shape.height - 1) * shape.to_pitch + shape.width};
  operand from{shape.from, (shape.height - 1) * shape.from_pitch + shape.width};
  if (!to.in_bounds || !from.in_bounds) return misuse("the range runs past its allocation");
  if (to.read_only()) return misuse("the target is registered as read-only");
  const auto actual = static_cast<direction>((to.on_device() ? 1 : 0) + (from.on_device() ? 2 : 0));
  if (way != direction::inferred && way != actual) return misuse("the direction is wrong");

  if (to.on_device() && from.on_device() &&
      !are_peers(to.memory->extent.owner->device, from.memory->extent.owner->device)) {
    return misuse("without peer access, a copy between two devices goes through the host");
  }

  // A pageable source is staged before the call returns, and the data arrives later all the same.
  rectangle rows = shape;
  std::shared_ptr<std::byte[]> staged;
  if (!from.memory && to.on_device()) {
    staged.reset(new std::byte[shape.width * shape.height]);
    if (!asynchronous) synchronize_stream(stream);
    copy_rows({staged.get(), shape.width, shape.from, shape.from_pitch, shape.width, shape.height});
    rows.from = staged.get();
    rows.from_pitch = shape.width;
  }
  const status queued = enqueue(stream, [rows, to, from, staged] {
    if (to.usable() && from.usable()) copy_rows(rows);
  });
  const bool blocks = actual == direction::host_to_host ||
                      (!asynchronous && !staged && actual != direction::device_to_device);
  return queued == status::ok && blocks ? synchronize_stream(stream) : queued;
}

status copy_planes(const rectangle& first, std::size_t to_pitch, std::size_t from_pitch,
                   std::size_t planes, direction way, void* stream) {
  rectangle plane = first;
  for (std::size_t i = 0; i < planes; ++i) {
    plane.to = static_cast<std::byte*>(first.to) + i * to_pitch;
    plane.from = static_cast<const std::byte*>(first.from) + i * from_pitch;
    if (const status result = copy(plane, way, stream, true); result != status::ok) return result;
  }
  return status::ok;
}

status enable_peer(int device) {
  const int own = bound_context()->device;
  if (!settings().peers || !is_device(device) || device == own) return misuse("not a peer");
  const lock held{state().mutex};
  if (state().peers.contains({own, device})) return status::peer_already_enabled;
  const auto is_own = [=](const auto& pair) { return pair.first == own; };
  if (std::ranges::count_if(state().peers, is_own) >= settings().most_peers) {
    return status::too_many_peers;
  }
  state().peers.insert({own, device});
  return status::ok;
}

status fill(void* address, int value, std::size_t bytes, void* stream) {
  if (bytes == 0) return status::ok;
  const operand to{address, bytes};
  if (!to.memory) return misuse("memset does not take malloc memory");
  if (!to.in_bounds) return misuse("the range runs past its allocation");
  return enqueue(stream, [=] {
    if (to.usable()) std::memset(address, value, bytes);
  });
}

std::function<bool()> kernel_access(const void* address, std::size_t bytes, bool written) {
  const operand used{address, bytes};
  const char* broken = nullptr;
  if (!used.memory && !settings().pageable_access) {
    broken = "a kernel is given malloc memory on a device without pageable access";
  } else if (!used.in_bounds) {
    broken = "a kernel runs past its allocation";
  } else if (written && used.read_only()) {
    broken = "a kernel writes memory that is registered as read-only";
  } else if (used.on_device() && !used.memory->extent.managed &&
             !are_peers(used.memory->extent.owner->device, bound_context()->device)) {
    broken = "a kernel is given the memory of a device that is no peer";
  }
  if (broken != nullptr) misuse(broken);
  return [used, broken] { return broken == nullptr && used.usable(); };
}

}  // namespace standin::gpu

#include "simulator_imports.inc"
