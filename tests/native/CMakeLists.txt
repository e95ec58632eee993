cmake_minimum_required(VERSION 3.20)
project(replay LANGUAGES CXX)

add_subdirectory(../../native native)
add_subdirectory(../../native/train train)
add_executable(replay replay.cpp)
target_link_libraries(replay PRIVATE lutlm_core lutlm_train)

if(EMULATE_AVX512)
  add_library(emulated OBJECT ../../native/kernels/avx512.cpp ../../native/kernels/tree_avx512.cpp)
  target_compile_features(emulated PRIVATE cxx_std_17)
  target_include_directories(emulated BEFORE PRIVATE emulated)
  target_compile_options(emulated PRIVATE -O1 -Wno-psabi)
  target_compile_definitions(emulated PRIVATE
    kAvx512Kernel=kEmulatedAvx512Kernel kAvx512TreeKernel=kEmulatedAvx512TreeKernel)
  target_compile_definitions(replay PRIVATE LUTLM_EMULATED_AVX512)
  target_link_libraries(replay PRIVATE emulated)
endif()
