// npm run lint [-- CHECK... FILE...], and npm run format
import { existsSync, readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { build, runSteps } from './build/steps.mjs';
import { catchInclude, clangTools } from './setup/cpp-tools.mjs';
import { dependencies } from './setup/dependencies.mjs';
import { emscripten } from './setup/emscripten.mjs';
import { main, output, root, run, runLocal } from './setup/process.mjs';

const { values, positionals } = parseArgs({ options: { fix: { type: 'boolean' } }, allowPositionals: true });
/** @param {string} name */
const isCpp = (name) => /\.[ch]pp$/.test(name);
const named = positionals.filter(isCpp);
const cppFiles =
  named.length > 0
    ? named
    : ['cpp', 'tests'].flatMap((folder) =>
        readdirSync(join(root, folder), { recursive: true, encoding: 'utf8' })
          .filter(isCpp)
          .map((name) => join(folder, name)),
      );

const CHECKS = {
  biome: () => runLocal('biome', values.fix ? ['check', '--write'] : ['ci', '--error-on-warnings']),
  'clang-format': async () =>
    run(join(await clangTools(), 'clang-format'), [...(values.fix ? ['-i'] : ['--dry-run', '--Werror']), ...cppFiles]),
  async tsc() {
    if (!existsSync(join(root, 'web', 'core', 'wasm'))) await build(['wasm']);
    await runLocal('tsc', []);
  },
  'clang-tidy': clangTidy,
};

/** Checks each file as wasm, which includes the SIMD kernels and the bindings. */
async function clangTidy() {
  const tool = join(await clangTools(), 'clang-tidy');
  const env = await emscripten();
  const flags = output('em++', ['-fwasm-exceptions', '--cflags'], { env });
  // clang-tidy may come without the compiler's own headers, such as wasm_simd128.h.
  const resources = output('em++', ['-print-resource-dir'], { env });
  if (!flags || !resources) throw new Error('em++ does not report its flags');
  const compile = [
    ...flags.trim().split(/\s+/),
    `-resource-dir=${resources.trim()}`,
    '-std=c++20',
    '-msimd128',
    '-mrelaxed-simd',
    '-fwasm-exceptions',
    `-I${join(root, 'cpp')}`,
    '-isystem',
    await catchInclude(),
  ];
  const queue = cppFiles.filter((name) => name.endsWith('.cpp'));
  /** @type {string[]} */
  const failed = [];
  const drain = async () => {
    for (let file = queue.pop(); file; file = queue.pop()) {
      await run(tool, ['--quiet', file, '--', ...compile]).catch(() => failed.push(file));
    }
  };
  await Promise.all(Array.from({ length: availableParallelism() }, drain));
  if (failed.length > 0) throw new Error(`clang-tidy objects to ${failed.join(', ')}`);
}

await main(async () => {
  await dependencies();
  await runSteps(
    'Checking',
    CHECKS,
    values.fix ? ['biome', 'clang-format'] : positionals.filter((name) => !isCpp(name)),
  );
});
