cmake_minimum_required(VERSION 3.20)
project(score LANGUAGES C)

find_package(lutlm REQUIRED)
add_executable(score score.c)
target_link_libraries(score PRIVATE lutlm::lutlm)
add_executable(score_static score.c)
target_link_libraries(score_static PRIVATE lutlm::lutlm_static)
