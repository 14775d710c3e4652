// The Vulkan half of cuda_gdr on whatever Vulkan offers, which is lavapipe where there is no GPU.
#include <seam/cuda/detail/vulkan_memory.hpp>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/require.hpp"

namespace vulkan_memory_test {

using namespace seam::detail;
using Catch::Matchers::ContainsSubstring;
using seam::gdr_coherence;

constexpr const char* loader = "libvulkan.so.1";

std::shared_ptr<vulkan_device> open_any() {
  std::string reason = "Vulkan lists no device";
  try {
    // Never destroyed: Mesa's drivers leak as they are unloaded, under frames that no suppression
    // can name.
    static const auto& vulkan = *new vulkan_instance{loader};
    for (VkPhysicalDevice device : vulkan.devices()) {
      try {
        return vulkan_device::shared(loader, vulkan_adapter{vulkan, device}.uuid);
      } catch (const seam::unsupported& refusal) {
        reason = refusal.what();
      }
    }
  } catch (const seam::unsupported& refusal) {
    reason = refusal.what();
  }
  seam::test::skip_unless_expected("vulkan", reason);
}

/// What the validation layers print while `work` runs.
template <class Work>
std::string validation_log(Work work) {
  struct capture {
    std::FILE* file = std::tmpfile();
    int terminal = dup(STDOUT_FILENO);
    capture() {
      std::fflush(stdout);
      dup2(fileno(file), STDOUT_FILENO);
      setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation", 1);
    }
    ~capture() {
      unsetenv("VK_INSTANCE_LAYERS");
      dup2(terminal, STDOUT_FILENO);
      close(terminal);
      std::fclose(file);
    }
  } const output;
  work();
  std::fflush(stdout);
  std::fseek(output.file, 0, SEEK_SET);
  std::string log(4096, '\0');
  log.resize(std::fread(log.data(), 1, log.size(), output.file));
  return log;
}

TEST_CASE("a life of mapped memory leaves the validation layers silent", "[vulkan]") {
  const auto wish = GENERATE(gdr_coherence::require, gdr_coherence::force_non_coherent);
  const bool dedicated = GENERATE(false, true);
  open_any();
  const std::string provoked = validation_log([] { vulkan_buffer{*open_any(), 0}; });
  if (provoked.find("VUID") == std::string::npos) {
    seam::test::skip_unless_expected("vulkan_validation", "the layers are not installed");
  }

  int file = -1;
  bool kept = false;
  const std::string log = validation_log([&] {
    vulkan_heap heap{open_any(), wish};
    heap.dedicated |= dedicated;
    const vulkan_memory memory{heap, 1001};
    std::memset(memory.host(), 7, 1001);
    for (const std::size_t offset : {0U, 1U, 63U, 64U, 700U, 1000U}) {
      for (const std::size_t bytes : {std::size_t{0}, std::size_t{1}, 1001 - offset}) {
        memory.flush(offset, bytes);
        memory.invalidate(offset, bytes);
      }
    }
    kept = memory.host()[1000] == std::byte{7};
    file = memory.export_file();
  });
  CHECK(log.empty());
  CHECK(kept);
  CHECK(close(file) == 0);
}

TEST_CASE("the atom is 1 exactly when the memory is treated as coherent", "[vulkan]") {
  const auto device = open_any();
  CHECK(vulkan_heap{device, gdr_coherence::prefer}.atom == 1);
  const vulkan_heap forced{device, gdr_coherence::force_non_coherent};
  CHECK_FALSE(forced.coherent);
  CHECK(forced.atom == device->adapter.limits.nonCoherentAtomSize);
}

TEST_CASE("a request beyond the heap names both sizes", "[vulkan]") {
  const vulkan_heap heap{open_any(), gdr_coherence::prefer};
  CHECK_THROWS_AS(vulkan_memory(heap, heap.bytes + 1), seam::out_of_memory);
  CHECK_THROWS_WITH(vulkan_memory(heap, heap.bytes + 1),
                    ContainsSubstring(std::to_string(heap.bytes + 1)) &&
                        ContainsSubstring(std::to_string(heap.bytes)));
  CHECK(heap.device->allocations == 0);
}

TEST_CASE("a missing loader or device is unsupported, with the remedy", "[vulkan]") {
  CHECK_THROWS_WITH(vulkan_instance{"libseam-no-such-loader.so"}, ContainsSubstring("libvulkan1"));
  const auto device = open_any();
  device_uuid stranger = device->adapter.uuid;
  stranger[0] ^= 0xFF;
  CHECK_THROWS_AS(vulkan_device(loader, stranger), seam::unsupported);
  CHECK_THROWS_WITH(vulkan_device(loader, stranger), ContainsSubstring(device->adapter.name));
}

}  // namespace vulkan_memory_test
