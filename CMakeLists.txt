# Builds liblutlm. Under pip it builds the Python module instead.
cmake_minimum_required(VERSION 3.20)
file(STRINGS src/lutlm/__init__.py version REGEX "^__version__")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(lutlm VERSION ${version} LANGUAGES CXX)

option(LUTLM_SENTENCEPIECE "Cut text for subword models, with SentencePiece" OFF)
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE
    AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(CMAKE_CXX_BYTE_ORDER STREQUAL "BIG_ENDIAN")
  message(FATAL_ERROR "lutlm needs a little-endian CPU.")
endif()

include(native/cmake/compiling.cmake)
add_subdirectory(native/src)
if(SKBUILD)
  add_subdirectory(native/python)
elseif(EMSCRIPTEN)
  add_subdirectory(native/wasm)
else()
  include(native/cmake/library.cmake)
endif()
