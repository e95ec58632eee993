# The runtime, which knows nothing of Python. It gives LUTLM_RUNTIME, the objects that the C
# library, the Python module and the WebAssembly build are each made of.
add_library(lutlm_runtime OBJECT
  engine.cpp mixture.cpp model.cpp
  assembly/batch.cpp assembly/blocks.cpp assembly/contexts.cpp assembly/decoder.cpp
  assembly/direct.cpp assembly/feedback_engine.cpp assembly/layout.cpp assembly/loading.cpp
  assembly/rows.cpp assembly/sampling.cpp assembly/stages.cpp assembly/tree_engine.cpp
  assembly/tree_shape.cpp
  completion/casing.cpp completion/completer.cpp completion/context.cpp completion/pieces.cpp
  completion/sentences.cpp completion/word_list.cpp
  container/arrays.cpp container/container.cpp container/json.cpp container/mapped_file.cpp
  container/sha256.cpp
  kernels/dispatch.cpp kernels/plain.cpp kernels/tree_plain.cpp
  kenlm/binary.cpp kenlm/engine.cpp kenlm/layout.cpp kenlm/packed_trie.cpp kenlm/probing.cpp
  ngram/backoff_engine.cpp ngram/trie.cpp
  support/cpu.cpp
  text/characters.cpp text/folding.cpp text/hashed_words.cpp text/normal_form.cpp text/speller.cpp
  text/subwords.cpp text/tokenizer.cpp text/unicode_data.cpp text/utf8.cpp text/vocabulary.cpp
  text/word_index.cpp text/words.cpp)
target_include_directories(lutlm_runtime SYSTEM PRIVATE ../vendor)
set(objects $<TARGET_OBJECTS:lutlm_runtime>)

if(LUTLM_KERNELS STREQUAL "X86")
  lutlm_kernel(objects lutlm_avx2 "kernels/avx2.cpp;kernels/tree_avx2.cpp" ${LUTLM_AVX2})
  lutlm_kernel(objects lutlm_avx512 "kernels/avx512.cpp;kernels/tree_avx512.cpp" ${LUTLM_AVX512})
  lutlm_kernel(objects lutlm_sha container/sha256_x86.cpp ${LUTLM_X86_SHA})
elseif(LUTLM_KERNELS STREQUAL "ARM")
  set(neon kernels/neon.cpp kernels/tree_neon.cpp)
  lutlm_kernel(objects lutlm_neon "${neon}")
  lutlm_kernel(objects lutlm_neon_dot "${neon}" ${LUTLM_ARM_DOT} -DLUTLM_NEON_DOT)
  lutlm_kernel(objects lutlm_sha container/sha256_arm.cpp ${LUTLM_ARM_SHA})
elseif(LUTLM_KERNELS STREQUAL "WASM")
  lutlm_kernel(objects lutlm_wasm "kernels/wasm.cpp;kernels/tree_wasm.cpp")
endif()
set(LUTLM_RUNTIME ${objects} PARENT_SCOPE)

if(LUTLM_SENTENCEPIECE)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(SENTENCEPIECE REQUIRED sentencepiece)
  target_include_directories(lutlm_runtime SYSTEM PRIVATE ${SENTENCEPIECE_INCLUDE_DIRS})
  target_compile_definitions(lutlm_runtime PRIVATE LUTLM_SENTENCEPIECE)
  list(FILTER SENTENCEPIECE_LINK_LIBRARIES EXCLUDE REGEX "sentencepiece_train")
  set(LUTLM_LIBRARIES ${SENTENCEPIECE_LINK_LIBRARIES} PARENT_SCOPE)
endif()
