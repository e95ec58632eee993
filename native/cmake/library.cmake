# liblutlm, shared and static, and all that is installed with it.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
list(APPEND LUTLM_LIBRARIES ${CMAKE_THREAD_LIBS_INIT})
# A C program that links the static library needs these too.
set(cxx_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cxx_libraries INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
list(REMOVE_DUPLICATES cxx_libraries)

add_library(lutlm SHARED native/src/api.cpp ${LUTLM_RUNTIME})
add_library(lutlm_static STATIC native/src/api.cpp ${LUTLM_RUNTIME})
foreach(library lutlm lutlm_static)
  add_library(lutlm::${library} ALIAS ${library})
  target_compile_definitions(${library} PRIVATE LUTLM_VERSION="${PROJECT_VERSION}")
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/native/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE ${LUTLM_LIBRARIES})
endforeach()
target_link_libraries(lutlm_static INTERFACE ${cxx_libraries})
if(NOT MSVC)  # where the shared library's stub would have the same name
  set_target_properties(lutlm_static PROPERTIES OUTPUT_NAME lutlm)
endif()

# The header only ever grows, so the ABI's version stays.
set_target_properties(lutlm PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_compile_definitions(lutlm PRIVATE LUTLM_SHARED)
# Hidden visibility does not reach the standard library's templates.
if(APPLE)
  target_link_options(lutlm PRIVATE "LINKER:-exported_symbol,_lutlm_*")
elseif(MINGW)
  target_link_options(lutlm PRIVATE -static)  # so that the DLL needs none of the compiler's
elseif(NOT WIN32)
  target_link_options(lutlm PRIVATE "LINKER:--version-script,${CMAKE_CURRENT_LIST_DIR}/exports.map")
endif()

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/lutlm)
install(TARGETS lutlm lutlm_static EXPORT lutlm)
install(EXPORT lutlm NAMESPACE lutlm:: FILE lutlmConfig.cmake DESTINATION ${package})
write_basic_package_version_file(lutlmConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/lutlmConfigVersion.cmake DESTINATION ${package})
install(FILES native/include/lutlm.h TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(FILES native/vendor/rapidjson/license.txt TYPE DOC RENAME LICENSE.rapidjson)

# Its paths are relative to itself, since the prefix may be chosen as late as installing.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM cxx_libraries PREPEND -l)
string(JOIN " " private_libraries ${LUTLM_LIBRARIES} ${cxx_libraries})
configure_file(${CMAKE_CURRENT_LIST_DIR}/lutlm.pc.in lutlm.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lutlm.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
