// Node's built-in modules, where there are any. They are not imported, so that a browser can load this as it is.

function builtIns() {
  const { basename, dirname, join, resolve } = process.getBuiltinModule('node:path');
  const { open, readdir, stat } = process.getBuiltinModule('node:fs/promises');
  const { fstatSync, readSync } = process.getBuiltinModule('node:fs');
  const { setImmediate } = process.getBuiltinModule('node:timers/promises');
  const { fileURLToPath } = process.getBuiltinModule('node:url');
  const { isMainThread } = process.getBuiltinModule('node:worker_threads');
  return {
    basename,
    dirname,
    fileURLToPath,
    fstatSync,
    isMainThread,
    join,
    open,
    readdir,
    readSync,
    resolve,
    setImmediate,
    stat,
  };
}

export const node = typeof globalThis.process?.getBuiltinModule === 'function' ? builtIns() : undefined;

/** Also true before Node 20.16, which has no `getBuiltinModule`. */
export const inNode = globalThis.process?.release?.name === 'node' || node !== undefined;
