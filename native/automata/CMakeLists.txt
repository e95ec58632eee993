# The hot loops of automata and Elman networks, with no Python.
add_library(lutlm_automata STATIC elman.cpp forward.cpp merge.cpp refine.cpp)
target_compile_features(lutlm_automata PUBLIC cxx_std_17)
target_include_directories(lutlm_automata PUBLIC ..)
set_target_properties(lutlm_automata PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
if(NOT MSVC)
  # A fused multiply-add would let a sum at a threshold fall on another side than NumPy's.
  target_compile_options(lutlm_automata PRIVATE -Wall -Wextra -ffp-contract=off)
endif()
