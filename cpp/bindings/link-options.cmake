# What each binary is linked with, beside the options of quantscope_settings. scripts/setup/trial reads this too.
# emmalloc and JavaScript's Math are smaller than libc's allocator and its tables.
set(QUANTSCOPE_BINDING_LINK_OPTIONS
  -Oz -sMALLOC=emmalloc -sJS_MATH
  -lembind -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web,worker -sDYNAMIC_EXECUTION=0 -sEMBIND_AOT -sFILESYSTEM=0
  -sINITIAL_MEMORY=4MB -sINCOMING_MODULE_JS_API=wasmBinary -sEXPORTED_RUNTIME_METHODS=stackSave,stackRestore)
