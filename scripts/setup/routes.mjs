// The ways a tool can be had, and trying them in turn.
import { join } from 'node:path';
import { cached } from './cache.mjs';
import { announce, run, which } from './process.mjs';

/**
 * The result of the first route that works. If none does, the error lists why, and what to install.
 * @template T
 * @param {string} tool
 * @param {Record<string, () => Promise<T>>} routes
 * @param {string} advice
 * @returns {Promise<T>}
 */
export async function firstRoute(tool, routes, advice) {
  const failures = [];
  for (const [name, route] of Object.entries(routes)) {
    try {
      return await route();
    } catch (error) {
      const failure = `${name}: ${error instanceof Error ? error.message : error}`;
      if (!(error instanceof Absent)) announce(`${tool}, ${failure}`);
      failures.push(`  ${failure}`);
    }
  }
  throw new Error(`Could not set up ${tool}.\n${failures.join('\n')}\n${advice}`);
}

/** A route that does not apply to this machine, as opposed to one that went wrong. */
export class Absent extends Error {}

/** @param {string[]} names */
export function onPath(...names) {
  const path = which(names);
  if (!path) throw new Absent(`no ${names.join(' or ')} on PATH`);
  return path;
}

/**
 * A cached conda-forge prefix that holds these packages.
 * @param {string} name
 * @param {string[]} packages
 */
export const condaPrefix = (name, packages) =>
  cached(name, (folder) =>
    run(onPath('micromamba', 'mamba', 'conda'), [
      'create',
      '--yes',
      '--prefix',
      folder,
      '--override-channels',
      '--channel',
      'conda-forge',
      ...packages,
    ]),
  );

/**
 * A cached Python virtual environment that holds these packages.
 * @param {string} name
 * @param {string[]} packages
 */
export const pythonPrefix = (name, packages) =>
  cached(name, async (folder) => {
    await run(onPath('python3'), ['-m', 'venv', folder]);
    await run(join(folder, 'bin', 'python'), ['-m', 'pip', 'install', ...packages]);
  });

/**
 * Installs Debian packages, where that needs no password.
 * @param {string[]} packages
 */
export async function aptInstall(packages) {
  const apt = onPath('apt-get');
  if (process.getuid?.() !== 0) throw new Absent('apt-get needs root');
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  await run(apt, ['update', '-q'], { env });
  await run(apt, ['install', '-q', '-y', '--no-install-recommends', ...packages], { env });
}
