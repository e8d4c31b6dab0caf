# What each binary is linked with, beside the options of quantscope_settings. scripts/setup/trial reads this too.
# JavaScript's Math is smaller than libc's tables. emmalloc would be smaller than dlmalloc too, but its test of whether a
# free block is large enough wraps around at 4 GiB, so near the top of memory it hands out blocks that are too small.
set(QUANTSCOPE_BINDING_LINK_OPTIONS
  -Oz -sMALLOC=dlmalloc -sJS_MATH
  -lembind -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web,worker -sDYNAMIC_EXECUTION=0 -sEMBIND_AOT -sFILESYSTEM=0
  -sINITIAL_MEMORY=4MB -sINCOMING_MODULE_JS_API=wasmBinary -sEXPORTED_RUNTIME_METHODS=stackSave,stackRestore)
