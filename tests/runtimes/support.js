// What the tests of every runtime share. quantscope is used only as its users have it: the package and the command line.
import { execFile } from 'node:child_process';
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { open, write } from 'quantscope/models';
import { afterAll } from 'vitest';
import { fromRoot, removeFolder, tempFolder } from '../support/folders.js';

const scratch = tempFolder();
afterAll(() => removeFolder(scratch));

/** A path that ends in `name`, in a new empty folder that is removed after the file's tests. */
export const scratchPath = (name) => join(tempFolder(scratch), name);

/** What a program prints. Rejects, with the end of its log, if it fails. */
export async function execute(program, args, options) {
  try {
    return await promisify(execFile)(program, args.map(String), { maxBuffer: 2 ** 28, timeout: 100_000, ...options });
  } catch (error) {
    throw new Error(`${program} failed (${error.signal ?? error.code}):\n${error.stderr?.slice(-1500)}`);
  }
}

/** Runs the command line. */
export const quantscope = (...args) => execute(process.execPath, [fromRoot('dist/lib/cli/main.js'), ...args]);

export async function withModel(path, use) {
  const model = await open(path);
  try {
    return await use(model);
  } finally {
    model.close();
  }
}

/** The path of the file that `write` makes from the model at `source`. */
export async function written(source, schemeOrPlan, { format = 'gguf', ...options } = {}) {
  const path = scratchPath(`ours.${format}`);
  await withModel(source, (model) =>
    pipeline(write(model, schemeOrPlan, { format, workers: 0, ...options }), createWriteStream(path)),
  );
  return path;
}

/** Each tensor's type, by name. */
export const typesIn = (path) =>
  withModel(path, (model) => Object.fromEntries(model.tensors.map(({ name, dtype }) => [name, dtype])));

/** The length of the difference over the length of `expected`. Throws where that would not be a number. */
export function relativeError(found, expected) {
  if (found.length !== expected.length) throw new Error(`Got ${found.length} values, not ${expected.length}`);
  let [difference, size] = [0, 0];
  for (const [i, value] of expected.entries()) {
    difference += (found[i] - value) ** 2;
    size += value ** 2;
  }
  if (!(size > 0) || !Number.isFinite(difference)) throw new Error('The values are all zero, or not all finite');
  return Math.sqrt(difference / size);
}
