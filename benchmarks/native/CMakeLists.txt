cmake_minimum_required(VERSION 3.20)
project(streams LANGUAGES CXX)

find_package(lutlm REQUIRED)
foreach(compression BZip2 LibLZMA ZLIB)  # which KenLM's library reads
  find_package(${compression} REQUIRED)
endforeach()

add_executable(streams streams.cpp)
target_compile_features(streams PRIVATE cxx_std_17)
target_compile_definitions(streams PRIVATE KENLM_MAX_ORDER=6)
target_include_directories(streams SYSTEM PRIVATE ${KENLM_SOURCE})
target_link_directories(streams PRIVATE ${KENLM_BUILD}/lib)
target_link_libraries(streams PRIVATE lutlm::lutlm kenlm kenlm_util BZip2::BZip2 LibLZMA::LibLZMA ZLIB::ZLIB)
