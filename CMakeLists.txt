cmake_minimum_required(VERSION 3.20)
project(lutlm LANGUAGES CXX)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

add_subdirectory(native)
add_subdirectory(native/automata)
add_subdirectory(native/ngram)
add_subdirectory(native/train)
nanobind_add_module(_native NOMINSIZE
  native/binding.cpp native/engine_binding.cpp native/automata/binding.cpp native/ngram/binding.cpp
  native/train/binding.cpp)
target_link_libraries(_native PRIVATE lutlm_core lutlm_automata lutlm_ngram lutlm_train)
install(TARGETS _native LIBRARY DESTINATION lutlm)
