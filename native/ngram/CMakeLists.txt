# Back-off n-gram models and their text, with no Python.
add_library(lutlm_ngram STATIC arpa.cpp trie.cpp)
target_link_libraries(lutlm_ngram PUBLIC lutlm_core)
set_target_properties(lutlm_ngram PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
if(NOT MSVC)
  target_compile_options(lutlm_ngram PRIVATE -Wall -Wextra)
endif()
