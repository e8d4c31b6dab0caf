# One small binding, compiled and linked as the real binaries are. It shows in seconds whether an Emscripten will do.
cmake_minimum_required(VERSION 3.20)
project(trial LANGUAGES CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

set(cpp "${CMAKE_CURRENT_SOURCE_DIR}/../../../cpp")
add_subdirectory("${cpp}/quantscope" quantscope EXCLUDE_FROM_ALL)
include("${cpp}/bindings/link-options.cmake")

add_executable(trial trial.cpp)
set_target_properties(trial PROPERTIES SUFFIX .mjs)
target_link_libraries(trial PRIVATE quantscope_settings)
target_compile_options(trial PRIVATE -mrelaxed-simd)
target_link_options(trial PRIVATE ${QUANTSCOPE_BINDING_LINK_OPTIONS} --emit-tsd=trial.d.ts)
