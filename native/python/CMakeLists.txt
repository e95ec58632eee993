# The module `lutlm._native`, and the parts that only Python calls.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
add_subdirectory(../train train)
include_directories(..)

add_library(lutlm_algorithms STATIC ../automata/ngram/arpa.cpp
  ../automata/elman.cpp ../automata/forward.cpp ../automata/merge.cpp ../automata/refine.cpp
  ../automata/ngram/counter.cpp ../automata/ngram/windows.cpp)
target_compile_options(lutlm_algorithms PRIVATE ${LUTLM_EXACT_FLOATS})

nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS
  automata.cpp completion.cpp counting.cpp engine.cpp gil.cpp kenlm.cpp module.cpp ngram.cpp
  stepping.cpp text.cpp training.cpp ${LUTLM_RUNTIME})
target_link_libraries(_native PRIVATE lutlm_algorithms lutlm_train)
install(TARGETS _native LIBRARY DESTINATION lutlm)
