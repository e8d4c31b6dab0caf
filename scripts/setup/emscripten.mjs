// Finds or installs Emscripten.
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cached, isInstalled } from './cache.mjs';
import { cmakeAndNinja } from './cpp-tools.mjs';
import { output, root, run, which, withPath } from './process.mjs';
import { Absent, condaPrefix, firstRoute, npmModules, systemPackages } from './routes.mjs';

/** @typedef {import('./process.mjs').Env} Env */

const VERSION = '4.0.9';
const OLDEST_MAJOR = 4;
/** The files that hold the link options. */
const OPTIONS = ['cpp/bindings/link-options.cmake', 'cpp/quantscope/CMakeLists.txt'];

/** @param {string[]} parts */
const shortHash = (parts) => createHash('sha256').update(parts.join('\0')).digest('hex').slice(0, 8);

/** @returns {Promise<Env>} an environment with an em++ on its PATH that has passed the trial link */
export async function emscripten() {
  const tools = await cmakeAndNinja();
  // The pinned versions are tried once. A later mistake in the options then fails the build, and starts no download.
  const options = OPTIONS.map((name) => readFileSync(join(root, name), 'utf8'));
  return firstRoute(
    'Emscripten',
    {
      PATH: async () => trialLink(await fromPath(), tools, options),
      'conda-forge': async () => trialLink(await fromConda(), tools),
      emsdk: async () => trialLink(await fromEmsdk(), tools),
    },
    `Mend what failed above, or put Emscripten ${OLDEST_MAJOR} or later on PATH, and run this again.`,
  );
}

/** The path and version of an environment's em++. emsdk changes its version and keeps its path. @param {Env} env */
export function compilerIn(env) {
  const path = which(['em++'], env);
  if (!path) throw new Absent('no em++ on PATH');
  const version = output(path, ['-dumpversion'], { env })?.trim();
  if (!version) throw new Error(`${path} does not run`);
  return { path: realpathSync(path), version };
}

/**
 * Gives `env` back if its Emscripten links with the real options. A good version is not enough: some packages pair it
 * with a Binaryen that fails only in an optimized link.
 * @param {Env} env
 * @param {{ cmake: string; ninja: string }} tools
 * @param {string[]} inputs a pass is remembered until the compiler or one of these changes
 */
async function trialLink(env, { cmake, ninja }, inputs = []) {
  const { path, version } = compilerIn(env);
  await cached(`trial-${version}-${shortHash([path, ...inputs])}`, async (folder) => {
    const settings = ['-G', 'Ninja', `-DCMAKE_MAKE_PROGRAM=${ninja}`, '-DCMAKE_BUILD_TYPE=Release'];
    await run('emcmake', [cmake, '-S', join(root, 'scripts', 'setup', 'trial'), '-B', folder, ...settings], { env });
    await run(cmake, ['--build', folder], { env }).catch(() => {
      throw new Error(`${path} fails the trial link`);
    });
  });
  return env;
}

/**
 * Adds the two tools that the link needs and emsdk lacks.
 * @param {Env} env
 */
async function withLinkTools(env) {
  // `--emit-tsd` runs `tsc --outFile`, which the project's TypeScript has removed. emsdk takes the first tsc on PATH,
  // where npm puts the project's, so the version that Emscripten is developed with goes before it.
  const typescript = await npmModules({ typescript: '5.8.3' });
  return { ...withPath(env, join(typescript, '.bin')), EM_NODE_JS: await nodeWithRelaxedSimd() };
}

/**
 * `-sEMBIND_AOT` runs each binary during its link, and emsdk's Node 20 refuses the one with relaxed SIMD. Node 20 has
 * the feature behind a flag that neither NODE_OPTIONS nor EM_NODE_JS can carry, so a script passes it.
 */
async function nodeWithRelaxedSimd() {
  if (Number.parseInt(process.versions.node, 10) > 20) return process.execPath;
  const folder = await cached(`node-relaxed-simd-${shortHash([process.execPath])}`, async (path) => {
    const node = `'${process.execPath.replaceAll("'", `'\\''`)}'`;
    mkdirSync(path);
    writeFileSync(join(path, 'node'), `#!/bin/sh\nexec ${node} --experimental-wasm-relaxed-simd "$@"\n`, {
      mode: 0o755,
    });
  });
  return join(folder, 'node');
}

async function fromPath() {
  const { path, version } = compilerIn(process.env);
  if (Number.parseInt(version, 10) < OLDEST_MAJOR) throw new Absent(`${path} is version ${version}, which is too old`);
  return withLinkTools(process.env);
}

/** This package has its own Python, Node and TypeScript. */
async function fromConda() {
  const prefix = await condaPrefix(`emscripten-${VERSION}`, [`emscripten=${VERSION}`]);
  // conda-forge pins that Emscripten to Binaryen 117, which lacks an option that its optimized link passes.
  const binaryen = await condaPrefix('binaryen-121', ['binaryen=121']);
  return { ...withPath(withoutOtherEmscripten(), join(prefix, 'bin')), EM_BINARYEN_ROOT: binaryen };
}

async function fromEmsdk() {
  const name = `emsdk-${VERSION}`;
  const env = withoutOtherEmscripten();
  if (!isInstalled(name)) checkEmsdkNeeds();
  const emsdk = await cached(name, async (folder) => {
    await run('git', ['clone', '--depth=1', `--branch=${VERSION}`, 'https://github.com/emscripten-core/emsdk', folder]);
    for (const step of ['install', 'activate']) await run(join(folder, 'emsdk'), [step, VERSION], { cwd: folder, env });
  });
  // Only emsdk_env.sh knows all that emsdk needs, such as the Python that it brings on macOS.
  const script = 'source ./emsdk_env.sh >/dev/null && "$1" -p "JSON.stringify(process.env)"';
  const activated = output('bash', ['-c', script, 'bash', process.execPath], { cwd: emsdk, env });
  if (!activated) throw new Error(`${join(emsdk, 'emsdk_env.sh')} failed`);
  return withLinkTools({ ...JSON.parse(activated), PWD: env.PWD });
}

/** Each is run, since macOS has stubs named git and python3 that fail until its developer tools are installed. */
function checkEmsdkNeeds() {
  // emsdk unpacks .tar.xz files with tar, and GNU tar leaves that to xz.
  const needs = ['git', 'python3', ...(process.platform === 'linux' ? ['xz'] : [])];
  const missing = needs.filter((program) => output(program, ['--version']) === undefined);
  if (missing.length > 0) {
    throw new Absent(`no working ${missing.join(' or ')}`, systemPackages(['git', 'python3', 'xz-utils']));
  }
}

/** The environment without the settings of an Emscripten that was passed over, which would override ours. */
function withoutOtherEmscripten() {
  const foreign = /^(EMSDK|EMSDK_(PYTHON|NODE)|EM_(CONFIG|CACHE|LLVM_ROOT|BINARYEN_ROOT|NODE_JS))$/;
  return Object.fromEntries(Object.entries(process.env).filter(([key]) => !foreign.test(key)));
}
