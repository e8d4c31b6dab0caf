// Files on disk that last until the test ends.
import { join } from 'node:path';
import { open } from 'quantscope/models';
import { onTestFinished } from 'vitest';
import { removeFolder, tempFolder, writeFiles } from '../folders.js';
import { safetensors } from '../safetensors.js';

export function folderWith(files) {
  const folder = tempFolder();
  onTestFinished(() => removeFolder(folder));
  writeFiles(folder, files);
  return folder;
}

export const pathOf = (bytes) => join(folderWith({ 'model.safetensors': bytes }), 'model.safetensors');
export const openOnDisk = (tensors) => open(pathOf(safetensors(tensors)));
