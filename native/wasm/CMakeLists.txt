# The WebAssembly build: `runtime.wasm` with Emscripten's loader, and `lutlm.js` over them.
add_executable(runtime ../src/api.cpp ${LUTLM_RUNTIME})
target_include_directories(runtime PRIVATE ../include)
target_compile_definitions(runtime PRIVATE LUTLM_VERSION="${PROJECT_VERSION}")

file(READ ../include/lutlm.h header)
string(REGEX MATCHALL "LUTLM_API [^(\n]+\\(" calls "${header}")
list(TRANSFORM calls REPLACE ".*(lutlm_[a-z_]+)\\(" "_\\1")
list(REMOVE_ITEM calls _lutlm_open)  # there are no files
string(JOIN "," exports ${calls} _malloc _free)
target_link_options(runtime PRIVATE -fwasm-exceptions --no-entry -sMODULARIZE -sEXPORT_ES6
  -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=1MB -sFILESYSTEM=0 -sDYNAMIC_EXECUTION=0
  -sEXPORTED_FUNCTIONS=${exports} -sEXPORTED_RUNTIME_METHODS=HEAPU8)

install(FILES lutlm.js package.json $<TARGET_FILE:runtime> ${CMAKE_CURRENT_BINARY_DIR}/runtime.wasm
  ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION .)
install(FILES ../vendor/rapidjson/license.txt DESTINATION . RENAME LICENSE.rapidjson)
