# The engine and its kernels, with no Python. The tests also build it for other CPUs.
if(CMAKE_CXX_BYTE_ORDER STREQUAL "BIG_ENDIAN")
  message(FATAL_ERROR "lutlm's native core needs a little-endian CPU.")
endif()

add_library(lutlm_core STATIC
  batch.cpp direct.cpp dispatch.cpp engine.cpp program.cpp rows.cpp sampling.cpp word_index.cpp
  kernels/plain.cpp kernels/tree_plain.cpp
  tree/classes.cpp tree/contexts.cpp tree/decoder.cpp tree/tree_engine.cpp tree/paths.cpp)
target_compile_features(lutlm_core PUBLIC cxx_std_17)
target_include_directories(lutlm_core PUBLIC .)
set_target_properties(lutlm_core PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

# Only a kernel's own file is built for a wider CPU than the baseline.
function(add_kernel library name sources)
  add_library(${name} OBJECT ${sources})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  target_compile_features(${name} PRIVATE cxx_std_17)
  target_compile_options(${name} PRIVATE -Wall -Wextra ${ARGN})
  set_target_properties(${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
  target_sources(${library} PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

set(processor "${CMAKE_SYSTEM_PROCESSOR}")
if(CMAKE_OSX_ARCHITECTURES)
  set(processor "${CMAKE_OSX_ARCHITECTURES}")
endif()

if(NOT MSVC)
  target_compile_options(lutlm_core PRIVATE -Wall -Wextra)
  if(processor MATCHES "^(x86_64|AMD64|amd64)$")
    set(LUTLM_KERNELS X86 PARENT_SCOPE)
    target_compile_definitions(lutlm_core PRIVATE LUTLM_X86_KERNELS)
    add_kernel(lutlm_core lutlm_avx2 "kernels/avx2.cpp;kernels/tree_avx2.cpp" -mavx2 -mfma)
    # GCC 12's own AVX-512 headers set off its warnings of uninitialised values.
    set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mavx512vbmi
      -Wno-uninitialized $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
    set(LUTLM_AVX512_OPTIONS ${avx512} PARENT_SCOPE)
    add_kernel(lutlm_core lutlm_avx512 "kernels/avx512.cpp;kernels/tree_avx512.cpp" ${avx512})
  elseif(processor MATCHES "^(aarch64|arm64)$")
    set(LUTLM_KERNELS ARM PARENT_SCOPE)
    target_compile_definitions(lutlm_core PRIVATE LUTLM_ARM_KERNELS)
    set(neon kernels/neon.cpp kernels/tree_neon.cpp)
    add_kernel(lutlm_core lutlm_neon "${neon}")
    add_kernel(lutlm_core lutlm_neon_dot "${neon}" -march=armv8.2-a+dotprod -DLUTLM_NEON_DOT)
  endif()
endif()
