// Finds or installs the C++ tools other than Emscripten.
import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cached } from './cache.mjs';
import { output } from './process.mjs';
import { Absent, condaPrefix, firstRoute, onPath, pythonPrefix, systemPackages } from './routes.mjs';

/** @param {string} prefix */
const cmakeIn = (prefix) => ({ cmake: join(prefix, 'bin', 'cmake'), ninja: join(prefix, 'bin', 'ninja') });

export const cmakeAndNinja = () =>
  firstRoute(
    'CMake and Ninja',
    {
      async PATH() {
        const cmake = onPath('cmake');
        const [, major, minor] = /(\d+)\.(\d+)/.exec(output(cmake, ['--version']) ?? '') ?? [];
        if (!(Number(major) * 100 + Number(minor) >= 320)) throw new Absent(`${cmake} is older than 3.20`);
        return { cmake, ninja: onPath('ninja') };
      },
      'conda-forge': async () => cmakeIn(await condaPrefix('cmake', ['cmake', 'ninja'])),
      PyPI: async () => cmakeIn(await pythonPrefix('cmake-python', ['cmake', 'ninja'])),
    },
    'Install CMake 3.20 or later and Ninja, and run this again.',
  );

/** @returns {Promise<string>} a C++20 compiler for this machine that has the sanitizers */
export const nativeCompiler = () =>
  firstRoute(
    'a native C++ compiler',
    {
      async PATH() {
        const compiler = process.env.CXX || onPath('c++', 'g++', 'clang++');
        const input = '#include <bit>\n#include <span>\nint main() { return std::bit_cast<int>(0.0F); }';
        const args = ['-std=c++20', '-fsanitize=address,undefined', '-xc++', '-', '-o', '/dev/null'];
        if (output(compiler, args, { input, cwd: tmpdir() }) === undefined)
          throw new Error(`${compiler} lacks C++20 or the sanitizers`);
        return compiler;
      },
      async 'conda-forge'() {
        // Any compiler for macOS needs the SDK in Apple's developer tools, and those include one.
        if (process.platform === 'darwin') throw new Absent('its GCC 13 is for Linux', systemPackages(['g++']));
        return join(await condaPrefix('gxx-13', ['gxx=13']), 'bin', 'g++');
      },
    },
    'Install GCC 12 or Clang 16, or later, and run this again.',
  );

const CATCH = '2.13.9';
const CATCH_SHA256 = '27da57c7a06d09be8dd81fab7246b79e7892b6ae7e4e49ba8631f1d5a955e3fc';

/**
 * An include folder that holds Catch2 and nothing else, so that it is safe on the wasm include path.
 * Version 2 is one header, which compiles to wasm; version 3 is packaged only as a native library.
 */
export const catchInclude = () =>
  cached(`catch2-${CATCH}`, async (folder) => {
    const header = join(folder, 'catch2', 'catch.hpp');
    mkdirSync(join(folder, 'catch2'), { recursive: true });
    /** @param {string} prefix */
    const copyFrom = (prefix) => {
      const source = join(prefix, 'include', 'catch2', 'catch.hpp');
      if (!existsSync(source)) throw new Absent(`no ${source}`);
      copyFileSync(source, header);
    };
    await firstRoute('Catch2', {
      'conda-forge': async () => copyFrom(await condaPrefix(`catch2-${CATCH}-conda`, [`catch2=${CATCH}`])),
      system: async () => copyFrom('/usr'),
      async GitHub() {
        const response = await fetch(
          `https://raw.githubusercontent.com/catchorg/Catch2/v${CATCH}/single_include/catch2/catch.hpp`,
        );
        const bytes = new Uint8Array(await response.arrayBuffer());
        if (createHash('sha256').update(bytes).digest('hex') !== CATCH_SHA256)
          throw new Error('the download has the wrong checksum');
        writeFileSync(header, bytes);
      },
    });
  });

/** The folder of clang-format and clang-tidy. One major version is used, since their verdicts differ between versions. */
export const clangTools = async () =>
  join(
    await firstRoute('clang-format and clang-tidy', {
      'conda-forge': () => condaPrefix('clang-tools-22', ['clang-tools=22']),
      PyPI: () => pythonPrefix('clang-tools-22-python', ['clang-format==22.*', 'clang-tidy==22.*']),
    }),
    'bin',
  );
