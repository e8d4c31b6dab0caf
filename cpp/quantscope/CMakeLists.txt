# What every file of the library, and whatever links it, is compiled with.
add_library(quantscope_settings INTERFACE)
target_compile_features(quantscope_settings INTERFACE cxx_std_20)
target_include_directories(quantscope_settings INTERFACE "${PROJECT_SOURCE_DIR}/cpp")
# A fused multiply-add rounds once where the references round twice.
target_compile_options(quantscope_settings INTERFACE -ffp-contract=off)
if(EMSCRIPTEN)
  target_compile_options(quantscope_settings INTERFACE -msimd128 -fwasm-exceptions)
  target_link_options(quantscope_settings INTERFACE
    -msimd128 -fwasm-exceptions -Wno-version-check -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=1MB)
endif()
if(QUANTSCOPE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(quantscope_settings INTERFACE ${sanitizers} -Og -g1 -D_GLIBCXX_ASSERTIONS)
  target_link_options(quantscope_settings INTERFACE ${sanitizers})
endif()

# Parsing these is most of the time that a file takes to compile. A compiler cache does better without.
function(quantscope_precompile target)
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <array> <cmath> <functional> <memory> <numeric> <optional> <span> <string> <vector> ${ARGN})
  endif()
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE relaxed_sources CONFIGURE_DEPENDS kernels/*_relaxed.cpp)
file(GLOB_RECURSE hot_sources CONFIGURE_DEPENDS kernels/*.cpp schemes/grouped/integer.cpp stream/packed.cpp
  schemes/stored/bit_fields.cpp schemes/stored/patches.cpp
  matmul/dense/*.cpp rounding/*.cpp network/attention.cpp network/divergence.cpp network/operations.cpp network/schedule.cpp
  network/backward/derivatives.cpp network/backward/probes.cpp network/passes/recording.cpp)
list(REMOVE_ITEM hot_sources ${relaxed_sources})
list(REMOVE_ITEM sources ${hot_sources} ${relaxed_sources})
if(NOT EMSCRIPTEN)
  list(FILTER hot_sources EXCLUDE REGEX "_simd\\.cpp$")
endif()

add_library(quantscope_hot OBJECT ${hot_sources})
add_library(quantscope STATIC ${sources} $<TARGET_OBJECTS:quantscope_hot>)
add_library(quantscope::quantscope ALIAS quantscope)
foreach(target quantscope quantscope_hot)
  target_link_libraries(${target} PUBLIC quantscope_settings)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow)
  quantscope_precompile(${target})
endforeach()

if(EMSCRIPTEN)
  # The binary is downloaded, so only the hot code is compiled for speed over size. That is vectorized by hand, and
  # the references should stay scalar. The rest is optimised across files when it is linked, which makes it smaller.
  target_compile_options(quantscope PRIVATE -Oz -flto)
  target_compile_options(quantscope_hot PRIVATE -fno-vectorize -fno-slp-vectorize)

  # Only the second binary links these: one relaxed opcode makes a module invalid where the feature is missing.
  add_library(quantscope_relaxed OBJECT ${relaxed_sources})
  target_link_libraries(quantscope_relaxed PUBLIC quantscope)
  target_compile_options(quantscope_relaxed PRIVATE -mrelaxed-simd -fno-vectorize -fno-slp-vectorize -Wall -Wextra -Wshadow)
endif()
