# shellcheck shell=bash
# The stages of scripts/full-check that read the code without running it.

warnings=(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)

# Leaves the compilation database, and each SDK's flags in sdk/, in the preset's folder.
configure() {
  install_test_tools "$@"
  cmake --preset "$preset" -DSEAM_WERROR=ON --log-level=WARNING > /dev/null
}

# Prints a header's API, which is `seam` for those that need only the standard library.
api_of() {
  case $1 in
    include/seam/*dlpack*) echo dlpack ;;
    include/seam/*safetensors*) echo safetensors ;;
    include/seam/opencl*) echo opencl ;;
    include/seam/hip*) echo hip ;;
    include/seam/cuda*) echo cuda ;;
    include/seam/mpi*) echo mpi ;;
    include/seam/testing/*) echo testing ;;
    *) echo seam ;;
  esac
}

# Prints the headers whose SDK is here.
usable_headers() {
  local header
  for header in $(find include -name '*.hpp' | sort); do
    if [ -e "build/$preset/sdk/$(api_of "$header")" ]; then
      echo "$header"
    else
      say "Skipped $header: its SDK is missing"
    fi
  done
}

# Runs each line of its input as a command, several at a time.
in_parallel() {
  # shellcheck disable=SC2016
  xargs -r -d '\n' -n 1 -P "$jobs" bash -c 'bash -c "$0" || { echo "FAILED: $0"; exit 1; }'
}

check_benchmarks() {
  configure libbenchmark-dev libboost-dev
  cmake --build "build/$preset" -j "$jobs" --target bench/all
}

check_format() {
  install_packages clang-format-19 shellcheck
  find include test bench examples conan python -regex '.*\.\(cpp\|hpp\|h\|cu\|cuh\|hip\)' -print0 |
    xargs -0 clang-format-19 --dry-run --Werror
  grep -rlZE '^#!.*\b(ba)?sh\b' scripts .ci test examples |
    xargs -0 shellcheck --external-sources --check-sourced --source-path=scripts --severity=warning
}

# A script without an extension is found by its first line.
check_lint() {
  local tools=build/lint scripts typed
  install_packages python3-venv
  /usr/bin/python3 -m venv $tools
  $tools/bin/pip install --quiet ruff==0.17.8 mypy==2.5.0
  mapfile -t scripts < <(grep -rlE --exclude='*.py' '^#!.*python' scripts .ci test bench examples)
  $tools/bin/ruff check --no-cache . "${scripts[@]}"
  mapfile -t typed < <($tools/bin/ruff check --no-cache --show-files . "${scripts[@]}" |
    sed "s|^$(pwd -P)/||" | grep -vE '(^|/)tests?/|\.toml$' | sort -u)
  [ ${#typed[@]} -gt 0 ] || { say "mypy has no source to check." && return; }
  $tools/bin/mypy --cache-dir $tools/cache --strict --scripts-are-modules \
    --ignore-missing-imports --follow-imports silent "${typed[@]}"
}

# Over the merged sources: parsing the standard library and Catch2 is most of the cost of each.
check_tidy() {
  configure clang-tidy-19 python3 libbenchmark-dev
  mkdir -p "build/$preset/tidy"
  python3 scripts/lib/tidy_commands.py "build/$preset/compile_commands.json" \
    > "build/$preset/tidy/compile_commands.json"
  run-clang-tidy-19 -p "build/$preset/tidy" -j "$jobs" -quiet -checks=-bugprone-suspicious-include \
    '^(?!.*/_deps/).*\.(cpp|cxx)$' 2>&1 | sed -uE '/^([0-9]+ warnings? generated\.)?$/d'
}

# Nothing is precompiled, so a missing standard header is found.
check_headers() {
  local header
  configure
  for header in $(usable_headers); do
    echo "echo '#include <${header#include/}>' | g++ -std=c++20 ${warnings[*]} -Iinclude" \
      "@build/$preset/sdk/$(api_of "$header") -fsyntax-only -x c++ -"
  done | in_parallel
}

check_compilers() {
  local header api source flags compiler standard sources=build/all-headers
  configure clang-16 clang-19 hipcc rocm-device-libs
  local compilers=(g++ clang++-16 clang++-19)
  if command -v micromamba > /dev/null; then
    conda_environment gcc13 gxx=13
    # It has a system root of its own, in which there are no SDKs.
    compilers+=("build/conda/gcc13/bin/g++ -idirafter /usr/include")
  else
    say "Skipped g++ 13: it comes from conda-forge; install micromamba"
  fi
  rm -rf $sources && mkdir $sources
  for header in $(usable_headers); do
    echo "#include <${header#include/}>" >> "$sources/$(api_of "$header").cpp"
  done
  for source in "$sources"/*.cpp; do
    api=$(basename "$source" .cpp)
    flags="-Iinclude $(xargs < "build/$preset/sdk/$api") $source"
    for compiler in "${compilers[@]}"; do
      for standard in 20 2b; do
        echo "$compiler -std=c++$standard ${warnings[*]} -fsyntax-only $flags"
      done
    done
    case $api in seam | hip)
      echo "hipcc -std=c++20 --offload-arch=gfx90a -c -o $sources/$api.hip.o -x hip $flags" ;;
    esac
    case $api in seam | cuda | opencl)
      [ -e "build/$preset/sdk/nvcc" ] || { say "Skipped nvcc for $api: not here" && continue; }
      echo "nvcc -std=c++20 -Werror all-warnings -c -o $sources/$api.cu.o -x cu $flags" ;;
    esac
  done | in_parallel
}

# g++ gives some warnings only once it has inlined, and the other stages do not optimise.
check_optimised() {
  local level
  install_test_tools
  for level in O2 O3; do
    cmake --preset release -B "build/$level" -DCMAKE_CXX_FLAGS_RELEASE="-$level -DNDEBUG" \
      -DSEAM_NVCC=OFF -DSEAM_WERROR=ON --log-level=WARNING > /dev/null
    cmake --build "build/$level" -j "$jobs" --target examples/all -- -k 0
  done
}

check_reference() {
  install_packages doxygen
  mkdir -p build
  doxygen docs/Doxyfile
}
