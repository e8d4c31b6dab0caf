// Running programs. Everything in scripts/setup uses Node alone, since it runs before `npm install`.
import { spawn, spawnSync } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** @typedef {Record<string, string | undefined>} Env */

export const root = fileURLToPath(new URL('../..', import.meta.url));

/**
 * The full path of the first of these programs that is on PATH.
 * @param {string[]} names
 * @param {Env} env
 */
export function which(names, env = process.env) {
  const folders = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(isExecutable);
}

/** A folder does not count: emsdk puts one named cmake on PATH. @param {string} path */
export function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/**
 * `env` with these folders first on its PATH.
 * @param {Env} env
 * @param {string[]} folders
 * @returns {Env}
 */
export const withPath = (env, ...folders) => ({ ...env, PATH: [...folders, env.PATH].join(delimiter) });

/**
 * Runs a program with its output shown, and rejects if it fails.
 * @param {string} command
 * @param {string[]} args
 * @param {import('node:child_process').SpawnOptions} options
 * @returns {Promise<void>}
 */
export function run(command, args, options = {}) {
  return new Promise((resolve, reject) => {
    spawn(command, args, { cwd: root, stdio: ['ignore', 'inherit', 'inherit'], ...options })
      .on('error', (error) => reject(new Error(`Could not run ${command}: ${error.message}`)))
      .on('close', (code, signal) => {
        if (code === 0) resolve();
        else reject(new Error(`${[command, ...args.slice(0, 6)].join(' ')} failed (${signal ?? `exit code ${code}`})`));
      });
  });
}

/**
 * Runs a program that one of the project's npm dependencies provides.
 * @param {string} name
 * @param {string[]} args
 * @param {import('node:child_process').SpawnOptions} [options]
 */
export const runLocal = (name, args, options) => run(join(root, 'node_modules', '.bin', name), args, options);

/**
 * What a program prints, or undefined if it fails.
 * @param {string} command
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} options
 */
export function output(command, args, options = {}) {
  const result = spawnSync(command, args, { cwd: root, ...options, encoding: 'utf8' });
  return result.status === 0 ? result.stdout : undefined;
}

/** @param {string} text */
export const announce = (text) => console.error(`==> ${text}`);

/**
 * Runs a script's body, and turns a failure into a message and an exit code.
 * @param {() => Promise<unknown>} body
 */
export async function main(body) {
  try {
    await body();
  } catch (error) {
    console.error(`\n${error instanceof Error ? error.message : error}`);
    process.exitCode = 1;
  }
}
