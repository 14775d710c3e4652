# shellcheck shell=bash
# The stages of scripts/full-check that build test/toolchains/ with other compilers, flags and
# systems. The first is cheap enough for every change.

matrix=(toolchains gcc16 cuda11 cuda12 icpx qt wine aarch64)
programs=test/toolchains
cxx20=(-std=c++20 "${warnings[@]}" -Iinclude)
arm_packages=(g++-aarch64-linux-gnu qemu-user)
arm_emulator=(env QEMU_LD_PREFIX=/usr/aarch64-linux-gnu SEAM_TEST_EMULATOR=qemu-aarch64 qemu-aarch64)

# host_row NAME COMPILER...: prints the command that builds host.cpp, and runs it under $emulator.
host_row() {
  local folder=build/toolchains/$1
  mkdir -p "$folder"
  echo "$2 ${cxx20[*]} ${*:3} $programs/host.cpp -o $folder/host && cd $folder && ${emulator:-} ./host"
}

# All the headers of each API, behind macros that make their words unusable.
macro_rows() {
  local header api source folder=build/toolchains/macros
  rm -rf $folder && mkdir -p $folder
  for header in $(usable_headers); do
    echo "#include <${header#include/}>" >> "$folder/$(api_of "$header").cpp"
  done
  for source in "$folder"/*.cpp; do
    api=$(basename "$source" .cpp)
    echo "clang++-19 ${cxx20[*]} @build/$preset/sdk/$api -include $programs/foreign_macros.h" \
      "-fsyntax-only $source"
  done
}

windows_rows() {
  local folder=build/toolchains/windows
  local mingw="x86_64-w64-mingw32-g++-posix ${cxx20[*]} -include windows.h -fsyntax-only"
  # The OpenCL headers alone, without the rest of Linux's.
  mkdir -p $folder && ln -sfn /usr/include/CL $folder/CL
  echo "$mingw $programs/host.cpp"
  echo "$mingw -isystem $folder $programs/opencl.cpp"
  echo "[ \$($mingw $programs/needs_linux.cpp 2>&1 | grep -c 'failed: .* needs Linux') = 5 ]"
}

check_toolchains() {
  configure clang-19 libc++-19-dev libc++abi-19-dev g++-mingw-w64-x86-64-posix "${arm_packages[@]}"
  {
    windows_rows
    emulator=${arm_emulator[*]} host_row aarch64 aarch64-linux-gnu-g++
    host_row flags g++ -fno-rtti -masm=intel
    host_row libc++ clang++-19 -stdlib=libc++ -masm=intel
    echo "clang++-19 ${cxx20[*]} -stdlib=libc++ -fno-rtti -fsyntax-only $programs/opencl.cpp"
    macro_rows
  } | in_parallel
}

check_gcc16() {
  install_essentials
  conda_environment gcc16 gxx=16
  local compiler=build/conda/gcc16/bin/g++
  {
    host_row gcc16 $compiler -std=c++26 -O2
    echo "$compiler ${cxx20[*]} -idirafter /usr/include -fsyntax-only $programs/opencl.cpp"
  } | in_parallel
}

# That nvcc has no C++20, so a user of CUDA 11 includes seam only from host code.
check_cuda11() {
  local sdk=build/toolchains/cuda11
  install_packages g++ python3-pip
  [ -d $sdk ] || python3 -m pip install --quiet --no-deps --target $sdk \
    nvidia-cuda-runtime-cu11==11.8.89 nvidia-cuda-nvcc-cu11==11.8.89
  g++ "${cxx20[@]}" -isystem $sdk/nvidia/cuda_runtime/include -isystem $sdk/nvidia/cuda_nvcc/include \
    -fsyntax-only $programs/cuda.cpp
}

check_cuda12() {
  local venv=build/toolchains/cuda12-venv
  install_packages g++ python3-dev python3-venv
  conda_environment cuda12 cuda-version=12.4 cuda-nvcc-impl cuda-cudart-dev
  mkdir -p build/toolchains
  timeout 600 build/conda/cuda12/bin/nvcc -std=c++20 -Werror all-warnings -Iinclude \
    -x cu -c $programs/cuda.cpp -o build/toolchains/cuda12.o
  # CUDA 13 no longer builds for the GPUs that are too old for a channel.
  test/support/must-not-compile seam_channels_need_sm_70 build/conda/cuda12/bin/nvcc -std=c++20 \
    -arch=sm_60 -Iinclude -cubin test/channel/kernels.cu -o build/toolchains/channel.cubin
  /usr/bin/python3 -m venv $venv
  $venv/bin/pip install --quiet . --config-settings cmake.build-type=None \
    --config-settings cmake.define.CUDAToolkit_ROOT="$root/build/conda/cuda12"
  $venv/bin/python -c 'import seam'
}

check_icpx() {
  local prefix=$root/build/conda/icpx
  conda_environment icpx dpcpp_linux-64
  host_row icpx "$prefix/bin/icpx" -fsycl -Wl,-rpath,"$prefix/lib" | in_parallel
}

check_qt() {
  install_packages g++ qt6-base-dev pkgconf
  host_row qt g++ -fPIC "$(pkgconf --cflags Qt6Core | sed 's/-I/-isystem /g')" \
    -DQT_NO_VERSION_TAGGING -include QtCore/QObject | in_parallel
}

check_wine() {
  local folder=$root/build/toolchains/wine
  install_packages g++-mingw-w64-x86-64-posix wine wine64
  mkdir -p "$folder"
  x86_64-w64-mingw32-g++-posix "${cxx20[@]}" -static $programs/host.cpp -o "$folder/host.exe"
  WINEPREFIX=$folder/prefix WINEDEBUG=-all wine "$folder/host.exe"
}

# Neither Debian 12 nor conda-forge has Catch2 3 for aarch64, so this builds Debian 13's source.
catch2_for_arm() {
  local folder=$root/$1
  [ ! -d "$folder/installed" ] || return 0
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$folder/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$folder/lists" -o "Dir::Cache=$folder")
  mkdir -p "$folder/lists/partial" "$folder/source"
  echo 'deb-src http://deb.debian.org/debian trixie main' > "$folder/sources.list"
  say "Fetching Catch2's source from Debian 13 into $folder"
  (cd "$folder" && "${apt[@]}" update && "${apt[@]}" source --download-only catch2)
  tar -xf "$folder"/catch2_*.orig.tar.* -C "$folder/source" --strip-components=1
  cmake -S "$folder/source" -B "$folder/build" -G Ninja "${@:2}" -DCMAKE_UNITY_BUILD=ON \
    -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DCMAKE_CXX_STANDARD=20 > /dev/null
  cmake --build "$folder/build" -j "$jobs"
  cmake --install "$folder/build" --prefix "$folder/installed" > /dev/null
}

check_aarch64() {
  local name page tests=(test_host test_core test_pool test_adaptor test_scratch test_streams)
  local cross=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
    -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ --log-level=WARNING)
  install_essentials debian-archive-keyring "${arm_packages[@]}"
  catch2_for_arm build/catch2-aarch64 "${cross[@]}"
  cmake --preset check -B build/aarch64 "${cross[@]}" -DSEAM_WERROR=ON -DSEAM_APIS= \
    -DSEAM_BUILD_EXAMPLES=OFF -DSEAM_BUILD_BENCHMARKS=OFF \
    -DCMAKE_PREFIX_PATH="$root/build/catch2-aarch64/installed" > /dev/null
  cmake --build build/aarch64 -j "$jobs" --target "${tests[@]}"
  # Grace's kernels have pages of 64 KiB.
  for name in "${tests[@]}"; do
    for page in 4096 65536; do
      echo "QEMU_PAGESIZE=$page ${arm_emulator[*]} build/aarch64/bin/$name"
    done
  done | in_parallel
}
