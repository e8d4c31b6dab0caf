# Every binary has the bindings in this folder, and those of the subfolders that it names.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/module\\.cpp$")
add_library(bindings OBJECT ${sources})
target_link_libraries(bindings PUBLIC quantscope)
target_compile_options(bindings PUBLIC -Oz -Wall -Wextra -Wshadow)
quantscope_precompile(bindings <emscripten/bind.h> <emscripten/val.h>)

function(add_binary name folders)
  add_executable(${name} module.cpp "$<FILTER:$<TARGET_OBJECTS:bindings>,INCLUDE,bindings.dir/+(./)?((${folders})/)?[^/]+$>")
  set_target_properties(${name} PROPERTIES SUFFIX .mjs)
  target_link_libraries(${name} PRIVATE quantscope)
  target_compile_options(${name} PRIVATE -Oz)
  # emmalloc and JavaScript's Math are smaller than libc's allocator and its tables.
  target_link_options(${name} PRIVATE
    -Oz -sMALLOC=emmalloc -sJS_MATH
    -lembind -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web,worker -sDYNAMIC_EXECUTION=0 -sEMBIND_AOT -sFILESYSTEM=0
    -sINITIAL_MEMORY=4MB -sINCOMING_MODULE_JS_API=wasmBinary -sEXPORTED_RUNTIME_METHODS=stackSave,stackRestore
    ${ARGN})
endfunction()

add_binary(simd "calibration|matmul" --emit-tsd=simd.d.ts)
add_binary(relaxed "calibration|matmul")
add_binary(tools "tools" --emit-tsd=tools.d.ts)
add_binary(models "models|matmul" --emit-tsd=models.d.ts)
target_link_libraries(relaxed PRIVATE quantscope_relaxed)
target_compile_definitions(relaxed PRIVATE QUANTSCOPE_RELAXED)
