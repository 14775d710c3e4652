import os
import re

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout
from conan.tools.files import copy, load

required_conan_version = ">=2.0"

APIS = ("opencl", "hip", "cuda", "mpi", "dlpack", "safetensors", "nvtx")


class SeamRecipe(ConanFile):
    """Packages seam's own CMake package.

    A vendor's SDK has to match the driver on the machine, so it is taken from the system when the
    user's project is configured, and is no Conan requirement.
    """

    name = "seam"
    description = "Memory that a CPU and an accelerator share"
    license = "MIT"
    topics = ("gpu", "allocator", "opencl", "cuda", "hip", "header-only")
    package_type = "header-library"

    settings = "os", "arch", "compiler", "build_type"
    options = {api: [True, False] for api in APIS}
    default_options = {api: False for api in APIS}
    options_description = {api: f"Provide seam::{api}, and require its SDK" for api in APIS}

    @property
    def _checkout(self):
        return os.path.join(self.recipe_folder, os.pardir)

    def set_version(self):
        lists = load(self, os.path.join(self._checkout, "CMakeLists.txt"))
        self.version = re.search(r"project\(seam VERSION (\S+)", lists).group(1)

    def export_sources(self):
        for pattern in ("CMakeLists.txt", "LICENSE", "cmake/*", "include/*"):
            copy(self, pattern, self._checkout, self.export_sources_folder)

    def package_id(self):
        self.info.settings.clear()

    def validate(self):
        if self.settings.compiler.get_safe("cppstd"):
            check_min_cppstd(self, 20)

    def layout(self):
        cmake_layout(self)

    def generate(self):
        toolchain = CMakeToolchain(self)
        for part in ("TESTS", "EXAMPLES", "BENCHMARKS"):
            toolchain.cache_variables[f"SEAM_BUILD_{part}"] = False
        toolchain.cache_variables["SEAM_APIS"] = ""
        toolchain.cache_variables["CMAKE_INSTALL_MESSAGE"] = "NEVER"
        chosen = (api for api in APIS if self.options.get_safe(api))
        toolchain.cache_variables["SEAM_PACKAGE_COMPONENTS"] = ";".join(chosen)
        toolchain.generate()

    def build(self):
        CMake(self).configure()

    def package(self):
        CMake(self).install()
        copy(self, "LICENSE", self.source_folder, os.path.join(self.package_folder, "licenses"))

    def package_info(self):
        self.cpp_info.bindirs = []
        self.cpp_info.libdirs = []
        self.cpp_info.builddirs = [os.path.join("share", "cmake", "seam")]
        self.cpp_info.set_property("cmake_find_mode", "none")
