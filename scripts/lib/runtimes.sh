# shellcheck shell=bash
# The stages of scripts/full-check that run the code: plainly, sanitized, or on another runtime.

check_quick() { scripts/test --standins; }
check_test() { scripts/test --all; }

sanitized() {
  install_test_tools clang-19 libclang-rt-19-dev llvm-19
  cmake --preset "$1"
  cmake --build "build/$1" -j "$jobs" --target test/all examples/all -- -k 0
  ctest --preset "$1" -j "$jobs" -LE "$2"
  report_skips "build/$1"
}

# OpenMPI is not instrumented, and keeps its allocations to the end.
check_asan() { sanitized asan 'compile_fail|mpi'; }

# Nor is PoCL, whose own threads would all look like races.
check_tsan() { sanitized tsan 'compile_fail|mpi|opencl'; }

on_runtime() {
  local prefix=$root/build/conda/$1
  conda_environment "$@"
  configure
  cmake --build "build/$preset" -j "$jobs" --target test/all examples/all -- -k 0
  # A runtime built against a newer libstdc++ cannot be opened once the system's is loaded.
  OCL_ICD_VENDORS=$prefix/etc/OpenCL/vendors LD_PRELOAD=$prefix/lib/libstdc++.so.6 \
    SEAM_EXPECT=cl_buffer,cl_svm ctest --preset "$preset" -j "$jobs" -L opencl -LE standin
  report_skips "build/$preset"
}

check_pocl7() { on_runtime pocl7 pocl-cpu=7.1; }

check_intel() { on_runtime intel intel-opencl-rt; }

# In a build folder of its own, because the two MPIs have different ABIs.
check_mpich() {
  local prefix=$root/build/conda/mpich
  conda_environment mpich mpich=5.0
  install_test_tools
  cmake --preset "$preset" -B build/mpich -DSEAM_WERROR=ON -DSEAM_NVCC=OFF -DSEAM_APIS=mpi \
    -DMPI_CXX_COMPILER="$prefix/bin/mpicxx" -DMPIEXEC_EXECUTABLE="$prefix/bin/mpiexec" \
    --log-level=WARNING > /dev/null
  cmake --build build/mpich -j "$jobs" --target test_mpi tiled_filter distributed_filter \
    heat docs_tiles_2
  UCX_TLS=self,sm ctest --test-dir build/mpich -L '^mpi$' -LE released --output-on-failure \
    --no-tests=error
  report_skips build/mpich
}

check_volumes() {
  local venv=build/volume-venv backend
  configure libhdf5-dev libdeflate-dev libblosc-dev libzstd-dev nlohmann-json3-dev python3-venv
  cmake --build "build/$preset" -j "$jobs" --target volume_filter
  /usr/bin/python3 -m venv $venv
  $venv/bin/pip install --quiet numpy scipy h5py 'zarr>=3'
  for backend in host cl_buffer; do
    $venv/bin/python -B examples/volume_filter/check.py "build/$preset/bin/volume_filter" $backend
  done
}

check_fuzz() {
  local source name
  install_packages clang-19 libclang-rt-19-dev nlohmann-json3-dev
  for source in test/fuzz/*.cpp; do
    name=$(basename "$source" .cpp)
    mkdir -p "build/fuzz/$name.corpus"
    clang++-19 -std=c++20 -O1 -g1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
      -D_GLIBCXX_ASSERTIONS -Iexamples -Iinclude "$source" -o "build/fuzz/$name"
    # The limits make a reader that believes an absurd size a finding.
    "build/fuzz/$name" -max_total_time="${SEAM_FUZZ_SECONDS:-30}" -malloc_limit_mb=16 -timeout=5 \
      -verbosity=0 -print_final_stats=1 -artifact_prefix=build/fuzz/ \
      "build/fuzz/$name.corpus" "test/fuzz/seeds/$name"
  done
}
