cmake_minimum_required(VERSION 3.20)
project(lattice-lmrescore-lutlm LANGUAGES CXX)

find_package(lutlm REQUIRED)
# Kaldi has no CMake package. These are the paths and macros of conda-forge's build.
find_path(INCLUDES kaldi/base/kaldi-common.h REQUIRED)
add_executable(lattice-lmrescore-lutlm rescore.cpp)
target_compile_features(lattice-lmrescore-lutlm PRIVATE cxx_std_17)
target_compile_definitions(lattice-lmrescore-lutlm PRIVATE OPENFST_VER=10804 HAVE_OPENBLAS)
target_include_directories(lattice-lmrescore-lutlm SYSTEM PRIVATE ${INCLUDES} ${INCLUDES}/kaldi)
target_link_directories(lattice-lmrescore-lutlm PRIVATE ${INCLUDES}/../lib)  # for its libstdc++
target_link_libraries(lattice-lmrescore-lutlm PRIVATE lutlm::lutlm)
foreach(name kaldi-lat kaldi-fstext kaldi-util kaldi-base fst)
  find_library(${name} ${name} REQUIRED)
  target_link_libraries(lattice-lmrescore-lutlm PRIVATE ${${name}})
endforeach()
