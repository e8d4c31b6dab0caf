// A machine without conda or Emscripten, on which the clone of emsdk gets a local stand-in.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { oldestNode } from '../../scripts/setup/consumers.mjs';
import { cmakeAndNinja } from '../../scripts/setup/cpp-tools.mjs';
import { emscripten } from '../../scripts/setup/emscripten.mjs';
import { root } from '../../scripts/setup/process.mjs';

/** Node 20, which emsdk 4.0.9 brings, and which has relaxed SIMD only behind a flag. */
const NODE = await oldestNode();
const HIDDEN = /^(micromamba|mamba|conda|emcc|em\+\+|emcmake)$/;

/** Fills `to` with links to the entries of `from` that `keep` passes and `to` lacks. */
function linkEntries(from, to, keep) {
  mkdirSync(to, { recursive: true });
  const taken = new Set(readdirSync(to));
  for (const name of readdirSync(from))
    if (keep(name) && !taken.has(name)) symlinkSync(join(from, name), join(to, name));
}

/**
 * Writes a git repository that answers emsdk's commands, and lays out the Emscripten of this machine as emsdk does:
 * in upstream/emscripten, with its settings two folders up, and without TypeScript. It shares the original's LLVM and
 * its compiled system libraries, so a link takes seconds.
 */
export async function emsdkStandIn(folder) {
  const env = await emscripten();
  const setting = (key) => execFileSync('em-config', [key], { env, encoding: 'utf8' }).trim();
  const [original, copy, repository] = [setting('EMSCRIPTEN_ROOT'), join(folder, 'emscripten'), join(folder, 'emsdk')];
  const leftOut = ['.emscripten', 'cache', 'node_modules', 'test'].map((name) => join(original, name));
  cpSync(original, copy, { recursive: true, filter: (path) => !leftOut.includes(path) });
  linkEntries(join(original, 'node_modules'), join(copy, 'node_modules'), (name) => !/^(typescript|\.bin)$/.test(name));

  const settings = ['LLVM_ROOT', 'BINARYEN_ROOT', 'CACHE'].map((key) => `${key} = ${JSON.stringify(setting(key))}`);
  const files = {
    settings: [...settings, `NODE_JS = ${JSON.stringify(NODE)}`].join('\n'),
    emsdk: `#!/bin/sh
      cd "$(dirname "$0")"
      case "$1" in
        install) mkdir upstream && cp -RP '${copy}' upstream/emscripten ;;
        activate) cp settings .emscripten ;;
        *) exit 1 ;;
      esac`,
    'emsdk_env.sh': `EMSDK=$(cd "$(dirname "$BASH_SOURCE")" && pwd)
      export EMSDK PATH="$EMSDK:$EMSDK/upstream/emscripten:$PATH"`,
  };
  mkdirSync(repository);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(repository, name), `${text}\n`, { mode: 0o755 });
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid', ...args], {
      cwd: repository,
    });
  git('init', '--quiet', '--initial-branch=4.0.9');
  git('add', '--all');
  git('commit', '--quiet', '--no-gpg-sign', '--message', 'A stand-in');
  return repository;
}

/**
 * The environment of such a machine, with an empty tool cache. As under `npm run`, the project's tsc is first on PATH.
 * `without` names more programs to hide. With no `emsdk` repository, the clone fails.
 */
export async function machine(parent, { emsdk = join(parent, 'nowhere'), without = [] } = {}) {
  const folder = mkdtempSync(join(parent, 'machine-'));
  const bin = join(folder, 'bin');
  mkdirSync(bin);
  for (const program of Object.values(await cmakeAndNinja())) symlinkSync(program, join(bin, basename(program)));
  for (const from of process.env.PATH.split(delimiter).filter(existsSync)) {
    linkEntries(from, bin, (name) => !HIDDEN.test(name) && !without.includes(name));
  }
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([key]) => !/^(EM_|EMSDK|MAMBA_EXE|CONDA_EXE)/.test(key))),
    PATH: [join(root, 'node_modules', '.bin'), bin].join(delimiter),
    QUANTSCOPE_CACHE: join(folder, 'cache'),
    GIT_ALLOW_PROTOCOL: 'file',
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: `url.file://${emsdk}.insteadOf`,
    GIT_CONFIG_VALUE_0: 'https://github.com/emscripten-core/emsdk',
  };
}

/** Calls a function of scripts/setup in that environment, as the project's commands do. */
export function setUp(env, module, name) {
  const script = `
    import { writeSync } from 'node:fs';
    import { main } from './scripts/setup/process.mjs';
    import { ${name} } from './scripts/setup/${module}';
    await main(async () => writeSync(3, JSON.stringify(await ${name}())));`;
  const options = { cwd: root, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe', 'pipe'] };
  const { status, output } = spawnSync(NODE, ['--input-type=module', '--eval', script], options);
  return { status, log: output[1] + output[2], result: output[3] && JSON.parse(output[3]) };
}
