# The trainer of the default model, with no Python. The runtime does not link it.
find_package(Threads REQUIRED)
add_library(lutlm_train STATIC passes.cpp plan.cpp run_counter.cpp team.cpp trainer.cpp word_tree.cpp)
target_link_libraries(lutlm_train PUBLIC lutlm_core Threads::Threads)
set_target_properties(lutlm_train PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_compile_definitions(lutlm_train PRIVATE LUTLM_PLAIN_LANES LUTLM_PASSES=kPlainPasses)
# With no fused multiply-adds, its few floats round alike on every CPU.
set(floats -ffp-contract=off -fno-math-errno -fno-trapping-math)
if(NOT MSVC)
  target_compile_options(lutlm_train PRIVATE -Wall -Wextra ${floats})
endif()

if(LUTLM_KERNELS STREQUAL "X86")
  add_kernel(lutlm_train lutlm_avx2_passes passes.cpp ${floats} -mavx2 -DLUTLM_PASSES=kAvx2Passes)
  add_kernel(lutlm_train lutlm_avx512_passes passes.cpp ${floats} ${LUTLM_AVX512_OPTIONS}
    -DLUTLM_PASSES=kAvx512Passes)
elseif(LUTLM_KERNELS STREQUAL "ARM")
  add_kernel(lutlm_train lutlm_neon_passes passes.cpp ${floats} -DLUTLM_PASSES=kNeonPasses)
endif()
if(LUTLM_KERNELS)
  target_compile_definitions(lutlm_train PRIVATE LUTLM_${LUTLM_KERNELS}_KERNELS)
endif()
