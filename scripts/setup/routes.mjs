// The ways a tool can be had, and trying them in turn.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cached, cacheFolder, exclusively, isInstalled } from './cache.mjs';
import { announce, isExecutable, output, run, which } from './process.mjs';

/**
 * The result of the first route that works. If none does, the error lists why, and ends with the one command that
 * opens a route: the last route's that has one, since that route asks least of the machine.
 * @template T
 * @param {string} tool
 * @param {Record<string, () => Promise<T>>} routes
 * @param {string} advice what to say when no command would help, as when every download failed
 * @returns {Promise<T>}
 */
export async function firstRoute(tool, routes, advice = 'Mend what failed above, and run this again.') {
  const failures = [];
  let remedy;
  for (const [name, route] of Object.entries(routes)) {
    try {
      return await route();
    } catch (error) {
      const failure = `${name}: ${error instanceof Error ? error.message : error}`;
      if (error instanceof Absent) remedy = error.remedy ?? remedy;
      else announce(`${tool}, ${failure}`);
      failures.push(`  ${failure}`);
    }
  }
  const ending = remedy ? `Run this command, then try again in a new terminal:\n\n  ${remedy}` : advice;
  throw new Error(`Could not set up ${tool}.\n${failures.join('\n')}\n${ending}`);
}

/** A route that does not apply to this machine, as opposed to one that went wrong. */
export class Absent extends Error {
  /**
   * @param {string} message
   * @param {string} [remedy] a shell command that installs what the route lacks
   */
  constructor(message, remedy) {
    super(message);
    this.remedy = remedy;
  }
}

/** @param {string[]} packages */
function aptCommand(packages) {
  const apt = process.getuid?.() === 0 ? 'apt-get' : 'sudo apt-get';
  return `${apt} update && ${apt} install -y ${packages.join(' ')}`;
}

/**
 * The command that installs these Debian packages, if this system has one. On macOS, Apple's developer tools hold all
 * that is asked for this way: git, Python and a C++ compiler.
 * @param {string[]} packages
 */
export function systemPackages(packages) {
  if (process.platform === 'darwin') return output('xcode-select', ['-p']) ? undefined : 'xcode-select --install';
  return which(['apt-get']) && aptCommand(packages);
}

/** @param {string[]} names */
export function onPath(...names) {
  const path = which(names);
  if (!path) throw new Absent(`no ${names.join(' or ')} on PATH`);
  return path;
}

function conda() {
  // Their installers define a shell function and one of these variables, and may leave the program off PATH.
  const named = [process.env.MAMBA_EXE, process.env.CONDA_EXE].find((path) => path && isExecutable(path));
  const path = which(['micromamba', 'mamba', 'conda']) ?? named;
  if (path) return path;
  throw new Absent('no micromamba, mamba or conda on PATH', 'bash <(curl -fsSL https://micro.mamba.pm/install.sh)');
}

/**
 * A cached conda-forge prefix that holds these packages.
 * @param {string} name
 * @param {string[]} packages
 */
export async function condaPrefix(name, packages) {
  if (isInstalled(name)) return join(cacheFolder(), name);
  const program = conda();
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  return cached(name, (folder) => run(program, ['create', '--yes', '--prefix', folder, ...channel, ...packages]));
}

/**
 * A cached Python virtual environment that holds these packages.
 * @param {string} name
 * @param {string[]} packages
 */
export async function pythonPrefix(name, packages) {
  // Debian's python3 has the venv module without the ensurepip that it needs.
  if (!isInstalled(name) && output('python3', ['-c', 'import ensurepip, venv']) === undefined) {
    throw new Absent('no python3 that can make a virtual environment', systemPackages(['python3-venv']));
  }
  return cached(name, async (folder) => {
    await run('python3', ['-m', 'venv', folder]);
    await run(join(folder, 'bin', 'python'), ['-m', 'pip', 'install', ...packages]);
  });
}

/**
 * A cached node_modules folder that holds these packages.
 * @param {Record<string, string>} dependencies exact versions
 */
export async function npmModules(dependencies) {
  const name = [...new Set(Object.entries(dependencies).flatMap(([key, version]) => [key.match(/\w+/)?.[0], version]))];
  const prefix = await cached(name.join('-'), async (folder) => {
    mkdirSync(folder);
    writeFileSync(join(folder, 'package.json'), JSON.stringify({ private: true, dependencies }));
    // An npm that runs this, as in `npm pack --dry-run`, hands its own options down through the environment.
    const here = ['--no-dry-run', '--no-global'];
    const quiet = ['--no-audit', '--no-fund', '--loglevel=error'];
    await run('npm', ['install', '--ignore-scripts', ...here, ...quiet], { cwd: folder });
  });
  return join(prefix, 'node_modules');
}

/**
 * Installs Debian packages, where that needs no password.
 * @param {string[]} packages
 */
export async function aptInstall(packages) {
  const apt = onPath('apt-get');
  if (process.getuid?.() !== 0) throw new Absent('apt-get needs root', aptCommand(packages));
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  // apt-get fails if another is running, as when two tests each need a browser.
  await exclusively('apt', async () => {
    await run(apt, ['update', '-q'], { env });
    await run(apt, ['install', '-q', '-y', '--no-install-recommends', ...packages], { env });
  });
}
