cmake_minimum_required(VERSION 3.20)
project(transcribe LANGUAGES CXX)

find_package(lutlm REQUIRED)
find_package(whisper REQUIRED)
find_library(GGML ggml REQUIRED)
add_executable(transcribe transcribe.cpp)
target_compile_features(transcribe PRIVATE cxx_std_17)
target_link_libraries(transcribe PRIVATE lutlm::lutlm whisper ${GGML})
