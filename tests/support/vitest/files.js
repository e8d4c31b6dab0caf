// Files on disk that last until the test ends.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { open } from 'quantscope/models';
import { expect, onTestFinished } from 'vitest';
import { fromRoot, removeFolder, tempFolder, writeFiles } from '../folders.js';
import { safetensors } from '../safetensors.js';

export function folderWith(files) {
  const folder = tempFolder();
  onTestFinished(() => removeFolder(folder));
  writeFiles(folder, files);
  return folder;
}

export const pathOf = (bytes) => join(folderWith({ 'model.safetensors': bytes }), 'model.safetensors');
export const openOnDisk = (tensors) => open(pathOf(safetensors(tensors)));

/** A new folder, and a way to run commands in it. `line` is split at spaces. */
export function commandsIn(files) {
  const cwd = folderWith(files);
  function run(line, status = 0, ...more) {
    const args = [fromRoot('dist/lib/cli/main.js'), ...line.split(' '), ...more];
    const result = spawnSync(process.execPath, args, { cwd, encoding: 'utf8' });
    expect(result.status, `${line}: ${result.stderr}`).toBe(status);
    return result;
  }
  const json = (line, ...more) => JSON.parse(run(`${line} --json`, 0, ...more).stdout);
  return { cwd, run, json, at: (name) => join(cwd, name) };
}
