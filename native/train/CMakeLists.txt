# The trainer of the default model, with no Python. The runtime does not link it.
find_package(Threads REQUIRED)
include_directories(..)
add_compile_options(${LUTLM_EXACT_FLOATS})

if(LUTLM_KERNELS STREQUAL "X86")
  lutlm_kernel(passes lutlm_avx2_passes passes.cpp ${LUTLM_AVX2} -DLUTLM_PASSES=kAvx2Passes)
  lutlm_kernel(passes lutlm_avx512_passes passes.cpp ${LUTLM_AVX512} -DLUTLM_PASSES=kAvx512Passes)
elseif(LUTLM_KERNELS STREQUAL "ARM")
  lutlm_kernel(passes lutlm_neon_passes passes.cpp -DLUTLM_PASSES=kNeonPasses)
endif()
add_library(lutlm_train STATIC
  classes.cpp passes.cpp paths.cpp plan.cpp run_counter.cpp team.cpp trainer.cpp word_tree.cpp
  ${passes})
target_compile_definitions(lutlm_train PRIVATE LUTLM_PLAIN_LANES LUTLM_PASSES=kPlainPasses)
target_include_directories(lutlm_train INTERFACE ..)
target_link_libraries(lutlm_train PUBLIC Threads::Threads)
