// The run-time compiler needs no device.
#include <seam/hip/detail/compile.hpp>
#include <seam/hip/detail/kernel_source.hpp>
#include <seam/runtime/detail/block_kernel_source.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace hip_compile_test {

using Catch::Matchers::ContainsSubstring;
using seam::detail::compile_hip;

#ifdef __HIP_PLATFORM_NVIDIA__
constexpr const char* option = "--gpu-architecture=compute_80";
constexpr const char* target = "sm_80";
#else
constexpr const char* option = "--gpu-architecture=gfx90a";
constexpr const char* target = "amdgcn-amd-amdhsa--gfx90a";
#endif

TEST_CASE("the fill and copy kernels compile for a data-centre GPU", "[hip]") {
  const std::string code = compile_hip(seam::detail::hip_kernel_source, option);
  for (const char* word : {target, "seam_fill", "seam_copy"}) {
    CAPTURE(word);
    CHECK(code.find(word) != std::string::npos);
  }
}

TEST_CASE("the kernel for scattered blocks compiles for a data-centre GPU", "[hip]") {
  const std::string code = compile_hip(seam::detail::block_kernel_source, option);
  CHECK(code.find(target) != std::string::npos);
  CHECK(code.find(seam::detail::block_kernel_name) != std::string::npos);
}

TEST_CASE("a failed compilation carries the compiler's words", "[hip]") {
  CHECK_THROWS_WITH(compile_hip("int broken = no_such_name;", option),
                    ContainsSubstring("no_such_name"));
}

}  // namespace hip_compile_test
