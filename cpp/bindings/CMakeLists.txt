file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/module\\.cpp$")
add_library(bindings OBJECT ${sources})
target_link_libraries(bindings PUBLIC quantscope)
target_compile_options(bindings PUBLIC -Oz -Wall -Wextra -Wshadow)
quantscope_precompile(bindings <emscripten/bind.h> <emscripten/val.h>)

foreach(binary simd relaxed)
  add_executable(${binary} module.cpp)
  set_target_properties(${binary} PROPERTIES SUFFIX .mjs)
  target_link_libraries(${binary} PRIVATE bindings)
  target_link_options(${binary} PRIVATE
    -Oz -sMALLOC=emmalloc -sJS_MATH
    -lembind -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web,worker -sDYNAMIC_EXECUTION=0 -sEMBIND_AOT -sFILESYSTEM=0
    -sINITIAL_MEMORY=4MB -sINCOMING_MODULE_JS_API=wasmBinary -sEXPORTED_RUNTIME_METHODS=stackSave,stackRestore)
endforeach()

target_link_options(simd PRIVATE --emit-tsd=bindings.d.ts)
target_link_libraries(relaxed PRIVATE quantscope_relaxed)
target_compile_definitions(relaxed PRIVATE QUANTSCOPE_RELAXED)
