cmake_minimum_required(VERSION 3.20)
project(quantscope VERSION 0.1.0 LANGUAGES CXX)

option(QUANTSCOPE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
set(QUANTSCOPE_CATCH_INCLUDE "" CACHE PATH "The folder that holds catch2/catch.hpp; the tests are built if it is set")
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

add_subdirectory(cpp/quantscope)
if(EMSCRIPTEN)
  add_subdirectory(cpp/bindings)
endif()
if(QUANTSCOPE_CATCH_INCLUDE)
  add_subdirectory(tests/cpp)
endif()
