// Configures and builds the two CMake trees: build/wasm and build/native.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { catchInclude, cmakeAndNinja, nativeCompiler } from '../setup/cpp-tools.mjs';
import { compilerIn, emscripten } from '../setup/emscripten.mjs';
import { root, run } from '../setup/process.mjs';

/**
 * Configures a tree unless it already has these settings, and returns what builds its targets.
 * @param {string} name
 * @param {{ compiler?: string; wrapper?: string[]; env?: import('../setup/process.mjs').Env; tests: boolean; settings: string[] }} options
 */
async function configure(name, { compiler, wrapper = [], env = process.env, tests, settings }) {
  const { cmake, ninja } = await cmakeAndNinja();
  const folder = join(root, 'build', name);
  const stamp = join(folder, 'toolchain.json');
  const toolchain = JSON.stringify([root, cmake, ninja, compiler, settings]);
  const same = existsSync(stamp) && readFileSync(stamp, 'utf8') === toolchain;
  const hasTests = () => existsSync(join(folder, 'tests', 'cpp'));
  if (!same) rmSync(folder, { recursive: true, force: true });
  if (!same || (tests && !hasTests())) {
    const [command = cmake, ...args] = [
      ...wrapper,
      cmake,
      '-S',
      root,
      '-B',
      folder,
      '-G',
      'Ninja',
      `-DCMAKE_MAKE_PROGRAM=${ninja}`,
      ...settings,
    ];
    await run(command, tests ? [...args, `-DQUANTSCOPE_CATCH_INCLUDE=${await catchInclude()}`] : args, { env });
    writeFileSync(stamp, toolchain);
  }
  const jobs = process.env.CMAKE_BUILD_PARALLEL_LEVEL ?? String(availableParallelism());
  /** @param {string[]} targets */
  const build = (...targets) => run(cmake, ['--build', folder, '--parallel', jobs, '--target', ...targets], { env });
  return { folder, env, build };
}

export async function wasmTree({ tests = false } = {}) {
  const env = await emscripten();
  const compiler = JSON.stringify(compilerIn(env));
  return configure('wasm', { compiler, wrapper: ['emcmake'], env, tests, settings: ['-DCMAKE_BUILD_TYPE=Release'] });
}

export async function nativeTree() {
  const compiler = await nativeCompiler();
  return configure('native', {
    compiler,
    tests: true,
    settings: [`-DCMAKE_CXX_COMPILER=${compiler}`, '-DQUANTSCOPE_SANITIZE=ON'],
  });
}
