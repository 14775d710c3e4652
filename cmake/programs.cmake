# One call declares a test, an example or a benchmark. All of them take:
#
#   SOURCES      files, relative to the calling folder
#   NEEDS        opencl, hip, cuda, mpi, dlpack, safetensors, vulkan (CUDA with Vulkan's headers),
#                nvcc, or any target. Without one of them the program is not built and CTest shows
#                it as skipped. A .cu source implies nvcc.
#   OPTIONAL     the same names, used where present. Each name in use, needed or optional, defines
#                SEAM_WITH_<NAME>=1.
#   CU_SOURCES   added where nvcc is present; implies OPTIONAL nvcc
#   AS_CUDA      .cpp files for nvcc to compile, each by itself; implies nvcc
#   LIBRARIES, DEFINITIONS
#   LABELS, ARGS, ENVIRONMENT, TIMEOUT, RANKS   for the CTest entries; see seam_add_run
#
# scripts/test builds the target quick_tests. With --standins it adds standin_tests and the entries
# labelled `standin`. Those labelled `extended`, `example` or `oclgrind` are for --all. A program
# that needs a GPU's real runtime is `extended` without saying so.

include(${CMAKE_CURRENT_LIST_DIR}/precompiled.cmake)

set(SEAM_TIMEOUT 300 CACHE STRING "The seconds that a CTest entry may take, unless it says otherwise")
find_program(SEAM_OCLGRIND oclgrind)

add_custom_target(tests)
add_custom_target(quick_tests)
add_custom_target(standin_tests)
add_custom_target(examples)
add_custom_target(benchmarks)

# Containers run as root, on fewer cores than ranks. The ranks talk over shared memory and loopback.
# Ranks that build one kernel at the same time can collide in PoCL's cache.
set(SEAM_MPI_ENVIRONMENT OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_btl=self,vader OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
    POCL_KERNEL_CACHE=0)

if(SEAM_SANITIZE)
  # Tests ask for absurd sizes, and expect out_of_memory.
  set(SEAM_SANITIZER_ENVIRONMENT ASAN_OPTIONS=allocator_may_return_null=1
      TSAN_OPTIONS=allocator_may_return_null=1:suppressions=${PROJECT_SOURCE_DIR}/test/support/races.supp
      LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/test/support/leaks.supp:print_suppressions=0)
endif()

# Adds every folder below the calling one that has a CMakeLists.txt, those named here first.
function(seam_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
  list(TRANSFORM lists REPLACE "/CMakeLists.txt" "")
  set(folders ${ARGN} ${lists})
  list(REMOVE_DUPLICATES folders)
  foreach(folder IN LISTS folders)
    if(folder IN_LIST lists)
      add_subdirectory(${folder})
    endif()
  endforeach()
endfunction()

# seam_add_run(<name> <target> ...): one CTest entry that runs a program, if it was built.
# Status 4 is a skip. RANKS lists process counts, each run by mpiexec. An entry labelled `opencl`
# gets a twin under the strict OpenCL layer, and one under Oclgrind unless NO_OCLGRIND is given.
function(seam_add_run name target)
  cmake_parse_arguments(PARSE_ARGV 2 arg "NO_OCLGRIND" "TIMEOUT" "ARGS;LABELS;ENVIRONMENT;RANKS")
  if(NOT TARGET ${target})
    return()
  endif()
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT ${SEAM_TIMEOUT})
  endif()
  set(command $<TARGET_FILE:${target}> ${arg_ARGS})
  set(entries "")
  foreach(ranks IN LISTS arg_RANKS)
    add_test(NAME ${name}.${ranks}_ranks
             COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${command})
    list(APPEND entries ${name}.${ranks}_ranks)
  endforeach()
  if(arg_RANKS)
    list(PREPEND arg_ENVIRONMENT ${SEAM_MPI_ENVIRONMENT})
  else()
    add_test(NAME ${name} COMMAND ${command})
    list(APPEND entries ${name})
  endif()
  if("opencl" IN_LIST arg_LABELS AND SEAM_OCLGRIND AND NOT arg_NO_OCLGRIND AND NOT SEAM_SANITIZE)
    add_test(NAME ${name}.oclgrind
             COMMAND ${PROJECT_SOURCE_DIR}/test/support/under-oclgrind ${command})
    set_tests_properties(${name}.oclgrind PROPERTIES LABELS oclgrind)
    set(twin ${name}.oclgrind)
  endif()
  if("opencl" IN_LIST arg_LABELS AND TARGET standin_opencl AND SEAM_STRICT_OPENCL
     AND NOT SEAM_SANITIZE)
    add_test(NAME ${name}.strict
             COMMAND ${CMAKE_COMMAND} -E env LD_PRELOAD=$<TARGET_FILE:standin_opencl> ${command})
    set_tests_properties(${name}.strict PROPERTIES LABELS "strict;standin")
    add_dependencies(${target} standin_opencl)
    list(APPEND twin ${name}.strict)
    # The twin is left out of the quick run wherever its program is.
    if("extended" IN_LIST arg_LABELS OR "example" IN_LIST arg_LABELS)
      set_property(TEST ${name}.strict APPEND PROPERTY LABELS extended)
    endif()
  endif()
  # Examples write files under fixed names, and CTest runs an entry beside its twins.
  if("example" IN_LIST arg_LABELS)
    foreach(entry IN LISTS entries twin)
      file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/run/${entry})
      set_tests_properties(${entry} PROPERTIES WORKING_DIRECTORY
                           ${CMAKE_CURRENT_BINARY_DIR}/run/${entry})
    endforeach()
  endif()
  list(APPEND arg_ENVIRONMENT ${SEAM_SANITIZER_ENVIRONMENT})
  set_tests_properties(${entries} PROPERTIES LABELS "${arg_LABELS}")
  set_tests_properties(${entries} ${twin} PROPERTIES
                       SKIP_RETURN_CODE 4 TIMEOUT ${arg_TIMEOUT} ENVIRONMENT "${arg_ENVIRONMENT}")
endfunction()

# An entry that CTest shows as skipped, in place of something that cannot be built without `need`.
function(seam_add_unbuilt entry need)
  add_test(NAME ${entry} COMMAND ${CMAKE_COMMAND} -E echo "SKIPPED: built without ${need}")
  set_tests_properties(${entry} PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED LABELS unbuilt)
endfunction()

# Parses the caller's arguments into arg_*, and returns from the caller when a need is unmet.
macro(_seam_parse_program entry)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_OCLGRIND;NO_UNITY;NO_PCH;NO_RUN" "TIMEOUT;MATCHES"
    "SOURCES;CU_SOURCES;AS_CUDA;NEEDS;OPTIONAL;LIBRARIES;DEFINITIONS;LABELS;ARGS;ENVIRONMENT;RANKS;TAGS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${entry}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  foreach(source IN LISTS arg_AS_CUDA)
    cmake_path(GET source STEM stem)
    file(CONFIGURE OUTPUT ${stem}.cu CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/${source}\"\n")
    list(APPEND arg_SOURCES ${CMAKE_CURRENT_BINARY_DIR}/${stem}.cu)
  endforeach()
  if(arg_SOURCES MATCHES "\\.cu(;|$)")
    list(APPEND arg_NEEDS nvcc)
  endif()
  if(arg_CU_SOURCES AND TARGET seam::nvcc)
    list(APPEND arg_SOURCES ${arg_CU_SOURCES})
    list(APPEND arg_OPTIONAL nvcc)
  endif()
  if(arg_NEEDS MATCHES "(^|;)(cuda|vulkan|nvcc|hip)(;|$)")
    list(APPEND arg_LABELS extended)
  endif()
  foreach(need IN LISTS arg_NEEDS arg_OPTIONAL)
    if(TARGET seam::${need})
      string(TOUPPER ${need} upper)
      list(APPEND arg_LIBRARIES seam::${need})
      list(APPEND arg_DEFINITIONS SEAM_WITH_${upper}=1)
    elseif(TARGET ${need})
      list(APPEND arg_LIBRARIES ${need})
    elseif(need IN_LIST arg_NEEDS)
      seam_add_unbuilt(${entry} ${need})
      return()
    endif()
  endforeach()
  set(run_options LABELS ${arg_LABELS} ENVIRONMENT ${arg_ENVIRONMENT} RANKS ${arg_RANKS})
  if(arg_TIMEOUT)
    list(APPEND run_options TIMEOUT ${arg_TIMEOUT})
  endif()
  if(arg_NO_OCLGRIND)
    list(APPEND run_options NO_OCLGRIND)
  endif()
endmacro()

macro(_seam_add_program target group)
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE seam_settings ${arg_LIBRARIES} ${ARGN})
  target_compile_definitions(${target} PRIVATE ${arg_DEFINITIONS})
  # scripts/gpu-check builds the groups, and has no use for what runs on a stand-in driver, or
  # for a second copy of the manual's programs.
  if(NOT "standin" IN_LIST arg_LABELS AND NOT "released" IN_LIST arg_LABELS)
    add_dependencies(${group} ${target})
  endif()
endmacro()

# seam_add_test(<name> ... [TAGS tag...] [NO_UNITY] [NO_PCH] [NO_RUN]): the Catch2 program
# test_<name>, with one entry, or one per tag. Its needs are also its labels. A main() among the
# sources wins. NO_PCH is for sources that set a macro before they include seam or OpenCL.
function(seam_add_test name)
  _seam_parse_program(${name})
  _seam_add_program(test_${name} tests Catch2::Catch2WithMain exit_status)
  if(NOT "extended" IN_LIST arg_LABELS)
    if("standin" IN_LIST arg_LABELS)
      add_dependencies(standin_tests test_${name})
    else()
      add_dependencies(quick_tests test_${name})
    endif()
  endif()
  if(SEAM_UNITY AND NOT arg_NO_UNITY)
    set_target_properties(test_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
    # Newer CMakes would merge the CUDA sources too, into the longest step of the build.
    set(cuda_sources ${arg_SOURCES})
    list(FILTER cuda_sources INCLUDE REGEX "\\.cu$")
    set_property(SOURCE ${cuda_sources} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
  if(NOT arg_NO_PCH AND arg_SOURCES MATCHES "\\.cpp(;|$)")
    seam_use_precompiled_header(test_${name} ${arg_LIBRARIES})
  endif()
  foreach(tag IN LISTS arg_TAGS)
    seam_add_run(${name}.${tag} test_${name} ${run_options} LABELS ${arg_NEEDS}
                 ARGS "[${tag}]" ${arg_ARGS})
  endforeach()
  if(NOT arg_TAGS AND NOT arg_NO_RUN)
    seam_add_run(${name} test_${name} ${run_options} LABELS ${arg_NEEDS} ARGS ${arg_ARGS})
  endif()
endfunction()

# seam_add_example(<name> ... [NO_RUN]): the program <name>, which CTest runs with ARGS.
function(seam_add_example name)
  _seam_parse_program(example.${name})
  _seam_add_program(${name} examples)
  if(NOT arg_NO_RUN)
    seam_add_run(example.${name} ${name} ${run_options} LABELS example ${arg_NEEDS}
                 ARGS ${arg_ARGS})
  endif()
endfunction()

# seam_add_bench(<name> ...): the Google Benchmark program bench_<name>. CTest never runs it.
# A main() among the sources wins.
function(seam_add_bench name)
  _seam_parse_program(bench.${name})
  _seam_add_program(bench_${name} benchmarks benchmark::benchmark_main)
endfunction()

# seam_add_compile_fail_test(<name> SOURCES <file> MATCHES <regex> ...): the file must be refused
# with a diagnostic that matches, so that a typing mistake cannot pass for the misuse under test.
# Its first need, if any, is the API whose header it includes: opencl, cuda, hip or mpi.
function(seam_add_compile_fail_test name)
  _seam_parse_program(compile_fail.${name})
  if(NOT arg_MATCHES)
    message(FATAL_ERROR "compile_fail.${name}: say with MATCHES which diagnostic is expected")
  endif()
  set(api seam)
  if(arg_NEEDS)
    list(GET arg_NEEDS 0 api)
  endif()
  set(compiler ${CMAKE_CXX_COMPILER} -std=c++${CMAKE_CXX_STANDARD} -I${PROJECT_SOURCE_DIR}/include
               @${PROJECT_BINARY_DIR}/sdk/${api})
  # CTest precompiles the header before the first case that needs it, so it is never out of date.
  set(header ${PROJECT_BINARY_DIR}/compile_fail/${api}.hpp)
  get_property(precompiled GLOBAL PROPERTY seam_precompiles_${api})
  if(NOT precompiled)
    set_property(GLOBAL PROPERTY seam_precompiles_${api} ON)
    file(CONFIGURE OUTPUT ${header} CONTENT "#include <seam/${api}.hpp>\n")
    set(precompile ${compiler} -x c++-header ${header} -o ${header}.gch)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
      list(APPEND precompile -fpch-instantiate-templates)
    endif()
    add_test(NAME compile_fail.precompile_${api} COMMAND ${precompile})
    set_tests_properties(compile_fail.precompile_${api} PROPERTIES
                         LABELS compile_fail FIXTURES_SETUP precompiled_${api})
  endif()
  list(TRANSFORM arg_DEFINITIONS PREPEND -D)
  add_test(NAME compile_fail.${name}
           COMMAND ${PROJECT_SOURCE_DIR}/test/support/must-not-compile "${arg_MATCHES}" ${compiler}
                   -include ${header} -fsyntax-only -Werror=unused-result ${arg_DEFINITIONS}
                   ${arg_SOURCES}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(compile_fail.${name} PROPERTIES
                       LABELS compile_fail FIXTURES_REQUIRED precompiled_${api})
endfunction()
