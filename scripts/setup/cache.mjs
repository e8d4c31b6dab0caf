// The user's cache folder, where every clone shares one copy of each tool.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { announce } from './process.mjs';

export function cacheFolder() {
  const { QUANTSCOPE_CACHE, XDG_CACHE_HOME } = process.env;
  const usual = join(homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache');
  return resolve(QUANTSCOPE_CACHE || join(XDG_CACHE_HOME || usual, 'quantscope'));
}

/** @param {string} name */
export const isInstalled = (name) =>
  existsSync(join(cacheFolder(), `${name}.complete`)) && existsSync(join(cacheFolder(), name));

/**
 * The cache folder of that name, filled by `install` unless an earlier run finished doing so.
 * The marker is written last, so what an interrupted install left is removed and installed again.
 * @param {string} name
 * @param {(folder: string) => Promise<unknown>} install
 */
export async function cached(name, install) {
  const folder = join(cacheFolder(), name);
  if (isInstalled(name)) return folder;
  await exclusively(name, async () => {
    if (isInstalled(name)) return;
    announce(`Installing ${name} into ${folder}`);
    for (const path of [`${folder}.complete`, folder]) rmSync(path, { recursive: true, force: true });
    await install(folder);
    writeFileSync(`${folder}.complete`, '');
  });
  return folder;
}

/**
 * Does `work` once no other process is doing work of that name.
 * @param {string} name
 * @param {() => Promise<void>} work
 */
export async function exclusively(name, work) {
  const path = join(cacheFolder(), `${name}.lock`);
  mkdirSync(cacheFolder(), { recursive: true });
  await lock(path);
  try {
    await work();
  } finally {
    rmSync(path, { force: true });
  }
}

/** Waits for any live process that holds the lock. @param {string} path */
async function lock(path) {
  for (let waited = false; ; waited = true) {
    try {
      writeFileSync(path, String(process.pid), { flag: 'wx' });
      return;
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EEXIST') throw error;
    }
    if (!waited) announce(`Checking whether another install holds ${path}`);
    await sleep(500);
    if (!holderIsAlive(path)) rmSync(path, { force: true });
  }
}

/** @param {string} path */
function holderIsAlive(path) {
  try {
    const pid = Number(readFileSync(path, 'utf8'));
    return pid > 0 && pid !== process.pid && process.kill(pid, 0);
  } catch {
    return false;
  }
}
