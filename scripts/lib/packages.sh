# shellcheck shell=bash
# The stages of scripts/full-check that use seam as its users do, from outside the checkout.

# Copies what a package holds, and the user's project, to a fresh folder, and moves there.
leave_checkout() {
  install_essentials git
  outside=$(mktemp -d)
  trap 'rm -rf "$outside"' EXIT
  mkdir "$outside/seam"
  cp -r CMakeLists.txt LICENSE bench cmake conan examples include test "$outside/seam"
  cp -r test/package/consumer "$outside"
  cd "$outside" || exit
}

# consume WAY [CMAKE OPTIONS]
consume() {
  say "-- $1"
  cmake -S consumer -B "$1" -G Ninja --log-level=WARNING -DWAY="$1" "${@:2}"
  cmake --build "$1" -j "$jobs"
  "$1/consumer"
}

# refused REGEX [CMAKE OPTIONS]: find_package must fail, with these words.
refused() {
  local output
  rm -rf refused
  if output=$(cmake -S consumer -B refused -G Ninja -DWAY=find_package "${@:2}" 2>&1); then
    die "find_package accepted ${*:2}"
  fi
  tr -s ' \n' ' ' <<< "$output" | grep -E "$1" > /dev/null || die "'$1' is not in: $output"
}

check_packages() {
  leave_checkout
  git -C seam init -q
  git -C seam add .
  git -C seam -c user.name=seam -c user.email=seam@localhost commit -q -m "The tree under test"
  consume fetch_content -DSEAM_URL="file://$outside/seam"
  consume add_subdirectory -DSEAM_FOLDER="$outside/seam"

  say "-- plain -I"
  g++ -std=c++20 -I seam/include consumer/*.cpp -lOpenCL -o plain
  ./plain

  cmake -S seam -B seam/build -G Ninja --log-level=WARNING -DSEAM_APIS= \
    -DSEAM_BUILD_TESTS=OFF -DSEAM_BUILD_EXAMPLES=OFF -DSEAM_BUILD_BENCHMARKS=OFF
  cmake --install seam/build --prefix "$outside/installed" > /dev/null
  # The package must work from a new place, with its source gone.
  mv installed moved
  rm -rf seam
  local prefix=-DCMAKE_PREFIX_PATH=$outside/moved
  consume find_package "$prefix"
  refused 'seam::opencl is unavailable: .* install ocl-icd' "$prefix" \
    -DCMAKE_DISABLE_FIND_PACKAGE_OpenCL=ON
  cmake -S consumer -B find_package --log-level=WARNING -DSEAM_VERSION=0.2
  refused 'compatible with requested version' "$prefix" -DSEAM_VERSION=0.99
}

# libc++ tells types apart in its own way, and clang marks no symbol as unique.
check_plugins() {
  install_packages clang-19 libc++-19-dev libc++abi-19-dev
  test/plugins/check clang++-19 -stdlib=libc++
  test/plugins/check g++ -O2 -flto -Wl,--gc-sections
}

# Unoptimised, to save time. The module is not part of the CMake build, so clang-tidy reads it here.
check_python() {
  local folder=$root/build/python requirements
  install_essentials python3-dev python3-venv clang-19 clang-tidy-19
  /usr/bin/python3 -m venv "$folder/venv"
  # Without isolation, the headers that the build needs are still there for clang-tidy.
  mapfile -t requirements < <(/usr/bin/python3 -c 'import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")')
  "$folder/venv/bin/pip" install --quiet "${requirements[@]}"
  CXX=clang++-19 CMAKE_BUILD_PARALLEL_LEVEL=$jobs \
    CMAKE_ARGS='-DCMAKE_COMPILE_WARNING_AS_ERROR=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON' \
    "$folder/venv/bin/pip" install --quiet --no-build-isolation '.[test]' \
    --config-settings build-dir="$folder/module" --config-settings cmake.build-type=None \
    --config-settings cmake.define.SEAM_SHARED_CUDART=ON
  configure
  if cmake --build "build/$preset" --target help | grep '^standin_cuda:' > /dev/null; then
    cmake --build "build/$preset" -j "$jobs" --target standin_cuda
    LD_PRELOAD=$root/build/$preset/test/standin/libstandin_cuda.so SEAM_EXPECT=cuda_device \
      "$folder/venv/bin/python" -B -m pytest -q
  else
    say "Skipped the tests on the stand-in CUDA: it needs the headers of CUDA 13"
    "$folder/venv/bin/python" -B -m pytest -q
  fi
  run-clang-tidy-19 -p "$folder/module" -j "$jobs" -quiet -checks=-bugprone-suspicious-include \
    -header-filter='/(include/seam|python/src)/' /Unity/ 2>&1 |
    sed -uE '/^([0-9]+ warnings? generated\.)?$/d'
}

# As a user installs it: optimised, from the sdist, with nothing but the build's own requirements.
check_torch() {
  local folder=$root/build/torch
  local models=distilbert/distilgpt2,google-t5/t5-small,sentence-transformers/all-MiniLM-L6-v2
  install_essentials python3-dev python3-venv
  /usr/bin/python3 -m venv "$folder/venv"
  "$folder/venv/bin/pip" install --quiet build jax torch transformers
  rm -rf "$folder/dist"
  CMAKE_BUILD_PARALLEL_LEVEL=$jobs CMAKE_ARGS=-DCMAKE_COMPILE_WARNING_AS_ERROR=ON \
    "$folder/venv/bin/python" -m build --outdir "$folder/dist"
  "$folder/venv/bin/pip" uninstall --quiet --yes seam-tensors
  "$folder/venv/bin/pip" install --quiet "$(echo "$folder"/dist/*.whl)[test]"
  SEAM_TEST_MODELS=${SEAM_TEST_MODELS:-$models} "$folder/venv/bin/python" -B -m pytest -q
}

check_conan() {
  if ! command -v conan > /dev/null; then
    conda_environment conan 'conan>=2'
    PATH=$PATH:$root/build/conda/conan/bin
  fi
  install_packages make
  leave_checkout
  export CONAN_HOME=$outside/conan-home
  conan profile detect -vwarning > /dev/null
  conan create seam/conan --no-remote -vwarning -s compiler.cppstd=20 -o 'seam/*:opencl=True'
}

# Debian's CLHPP does not compile with minimum version 120 and a later target.
check_clhpp() {
  local settings=('') versions setting order n=0
  leave_checkout
  for versions in 120:120 200:110 300:200; do
    setting="-DCL_HPP_TARGET_OPENCL_VERSION=${versions%:*}"
    setting+=" -DCL_HPP_MINIMUM_OPENCL_VERSION=${versions#*:}"
    settings+=("$setting" "$setting -DCL_HPP_ENABLE_EXCEPTIONS")
  done
  for setting in "${settings[@]}"; do
    for order in '' -DCLHPP_FIRST; do
      n=$((n + 1))
      echo "g++ -std=c++20 ${warnings[*]} -I seam/include $setting $order" \
        "seam/test/package/clhpp_settings.cpp -lOpenCL -o $n && ./$n"
    done
  done | in_parallel
}
