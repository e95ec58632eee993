# Programs for the tests in this folder. Each test builds only those that it runs.
enable_language(C)
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(native ${PROJECT_SOURCE_DIR}/native)
add_subdirectory(${native}/train train EXCLUDE_FROM_ALL)

# As two large files, the runtime compiles in under half of the time.
set_target_properties(lutlm_runtime PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 27)
# `probe_emulated` links its own in place of this one.
set_source_files_properties(${native}/src/support/cpu.cpp TARGET_DIRECTORY lutlm_runtime
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

function(add_program name source)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

add_program(probe probe.c $<IF:$<BOOL:${WIN32}>,lutlm,lutlm_static>)
target_compile_options(probe PRIVATE -pedantic-errors)
add_program(allocations allocations.c lutlm Threads::Threads)
add_program(train train.cpp lutlm_train lutlm_static)
add_program(fuzz fuzz.cpp lutlm_static)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)

# The x86 kernels as MSVC sees them, on any x86 CPU.
set(kernels avx2.cpp avx512.cpp tree_avx2.cpp tree_avx512.cpp)
list(TRANSFORM kernels PREPEND ${native}/src/kernels/)
add_library(emulated OBJECT EXCLUDE_FROM_ALL ${kernels} emulated/cpu.cpp)
target_include_directories(emulated BEFORE PRIVATE emulated)
target_compile_options(emulated PRIVATE -O0 -Wno-psabi "SHELL:-include immintrin.h")
add_program(probe_emulated probe.c emulated lutlm_static)
