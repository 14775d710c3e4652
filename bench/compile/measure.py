"""Times the compiler on seam's header and on CLHPP's, and prints Google Benchmark's JSON."""

import json
import os
import pathlib
import resource
import subprocess

INCLUDE = pathlib.Path(__file__).resolve().parents[2] / "include"
SOURCES = {
    "baseline": """
        #define CL_HPP_TARGET_OPENCL_VERSION 300
        #include <CL/opencl.hpp>
        int main() { return std::vector<int>(8).back(); }""",
    "seam": """
        #include <seam/seam.hpp>
        int main() { return seam::vector<int, seam::host>(8, seam::host{}).back(); }""",
}


def compile_seconds(source):
    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    command = [os.environ.get("CXX", "g++"), "-std=c++20", f"-I{INCLUDE}", "-xc++", "-c", "-"]
    subprocess.run([*command, "-o", os.devnull], input=source, text=True, check=True)
    return used() - before


runs = []
for _ in range(5):
    for method, source in SOURCES.items():
        seconds = compile_seconds(source)
        runs.append({"run_name": f"compile_header/{method}", "run_type": "iteration",
                     "real_time": seconds, "cpu_time": seconds, "time_unit": "s"})
print(json.dumps({"benchmarks": runs}))
