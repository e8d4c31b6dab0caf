// What '#node' is under Node. Everywhere else it is not-node.ts, so no built-in module reaches a browser's bundle.
import { readSync } from 'node:fs';
import { open, readdir, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { isMainThread } from 'node:worker_threads';

const builtIns = {
  basename,
  dirname,
  fileURLToPath,
  isMainThread,
  join,
  open,
  readdir,
  readSync,
  resolve,
  setImmediate,
  stat,
};

export const node: typeof builtIns | undefined = builtIns;
