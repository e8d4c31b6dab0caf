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

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS kernels/*.cpp)
file(GLOB_RECURSE relaxed_sources CONFIGURE_DEPENDS kernels/*_relaxed.cpp)
list(REMOVE_ITEM sources ${relaxed_sources})
if(NOT EMSCRIPTEN)
  list(FILTER sources EXCLUDE REGEX "_simd\\.cpp$")
endif()

add_library(quantscope STATIC ${sources})
add_library(quantscope::quantscope ALIAS quantscope)
target_link_libraries(quantscope PUBLIC quantscope_settings)
target_compile_options(quantscope PRIVATE -Wall -Wextra -Wshadow)

if(EMSCRIPTEN)
  # The binary is downloaded, so only the inner loops are compiled for speed over size.
  list(REMOVE_ITEM sources ${kernel_sources})
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -Oz)

  # The kernels are vectorized by hand, and the references should stay scalar.
  set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS "-fno-vectorize;-fno-slp-vectorize")

  # Only the second binary links these: one relaxed opcode makes a module invalid where the feature is missing.
  add_library(quantscope_relaxed STATIC ${relaxed_sources})
  target_link_libraries(quantscope_relaxed PUBLIC quantscope)
  target_compile_options(quantscope_relaxed PRIVATE -mrelaxed-simd -Wall -Wextra -Wshadow)
endif()
