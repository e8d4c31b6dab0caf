import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { which, withPath } from '../../scripts/setup/process.mjs';
import { emsdkStandIn, machine, setUp } from './machine.js';

const scratch = mkdtempSync(join(tmpdir(), 'quantscope-setup-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const setUpEmscripten = (env) => setUp(env, 'emscripten.mjs', 'emscripten');
const trialsOf = ({ QUANTSCOPE_CACHE: cache }) =>
  readdirSync(cache)
    .filter((name) => /^trial-.*\.complete$/.test(name))
    .map((name) => join(cache, name.replace('.complete', '')));
const lastLine = (log) => log.trim().split('\n').at(-1).trim();

/** `env` with a shell script first on its PATH. */
function withProgram(env, name, script) {
  const folder = mkdtempSync(join(scratch, 'bin-'));
  writeFileSync(join(folder, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return withPath(env, folder);
}

describe('without conda', () => {
  let env;
  let installed;
  let compilers;
  beforeAll(async () => {
    env = await machine(scratch, { emsdk: await emsdkStandIn(scratch) });
    compilers = join(env.QUANTSCOPE_CACHE, 'emsdk-4.0.9', 'upstream', 'emscripten');
    // What another Emscripten and `npm pack --dry-run` would leave in the environment.
    installed = setUpEmscripten({ ...env, EM_CONFIG: join(scratch, 'other'), npm_config_dry_run: 'true' });
    expect(installed.status, installed.log).toBe(0);
  });

  test('emsdk is installed, and links a module that runs and has types', () => {
    expect(which(['em++'], installed.result)).toMatch(/emsdk-4\.0\.9\/upstream\/emscripten\/em\+\+$/);
    expect(existsSync(join(compilers, 'node_modules', '.bin', 'tsc'))).toBe(false);
    const [cwd] = trialsOf(env);
    const types = readFileSync(join(cwd, 'trial.d.ts'), 'utf8');
    expect(types).toContain('square(_0: number): number');
    // This part of the types is tsc's.
    expect(types).toContain('function stackSave(');
    const script = `
      import { readFileSync } from 'node:fs';
      import start from './trial.mjs';
      console.log(String((await start({ wasmBinary: readFileSync('trial.wasm') })).square(7)));`;
    const args = ['--input-type=module', '--eval', script];
    expect(execFileSync(installed.result.EM_NODE_JS, args, { cwd, encoding: 'utf8' })).toBe('49\n');
  });

  test('a second run installs and links nothing', () => {
    expect(setUpEmscripten(env)).toMatchObject({ status: 0, log: '' });
  });

  test('an emsdk on PATH is taken, after a trial link of its own', () => {
    const before = trialsOf(env).length;
    const { status, log } = setUpEmscripten(withPath(env, compilers));
    expect(status, log).toBe(0);
    expect(log).not.toContain('Emscripten, PATH:');
    expect(trialsOf(env)).toHaveLength(before + 1);
  });

  test("emsdk's folder named cmake is not taken for the program", () => {
    expect(existsSync(join(compilers, 'cmake'))).toBe(true);
    const { result } = setUp(withPath(env, compilers), 'cpp-tools.mjs', 'cmakeAndNinja');
    expect(result.cmake).toBe(which(['cmake'], env));
  });

  test.each([
    ['is too old', 'echo 3.1.6'],
    ['does not run', 'exit 1'],
    ['fails the trial', 'echo 4.0.1'],
  ])('an Emscripten on PATH that %s is passed over', (_, script) => {
    const broken = withProgram(withProgram(env, 'em++', script), 'emcmake', 'exit 1');
    const { status, log, result } = setUpEmscripten(broken);
    expect(status, log).toBe(0);
    expect(which(['em++'], result)).toBe(which(['em++'], installed.result));
  });
});

describe('when no route works, the error ends with one command', () => {
  test('which installs micromamba, if emsdk cannot be fetched', async () => {
    const { status, log } = setUpEmscripten(await machine(scratch));
    expect(status).toBe(1);
    expect(log).toMatch(
      /Could not set up Emscripten\.\n {2}PATH: .+\n {2}conda-forge: .+\n {2}emsdk: git clone .+ failed/,
    );
    expect(lastLine(log)).toBe('bash <(curl -fsSL https://micro.mamba.pm/install.sh)');
  });

  test.runIf(process.platform === 'linux').each(['git', 'python3', 'xz'])(
    'which installs what emsdk needs, if %s is missing',
    async (program) => {
      const env = withProgram(await machine(scratch, { without: [program] }), 'apt-get', 'exit 1');
      const { status, log } = setUpEmscripten(env);
      expect(status).toBe(1);
      expect(log).toContain(`emsdk: no working ${program}\n`);
      expect(lastLine(log)).toMatch(/apt-get install -y git python3 xz-utils$/);
    },
  );

  test('for llama.cpp too', async () => {
    const { status, log } = setUp(await machine(scratch), 'references.mjs', 'llamaCpp');
    expect(status).toBe(1);
    expect(lastLine(log)).toContain('micro.mamba.pm');
  });
});
