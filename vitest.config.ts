import { defineConfig } from 'vitest/config';

/** The tests in tests/NAME, which `vitest run --project NAME` runs. */
const suite = (name: string, timeout: number) => ({
  test: {
    name,
    include: [`tests/${name}/**/*.test.js`],
    testTimeout: timeout,
    hookTimeout: timeout,
    // The tests run the built package as Node itself loads it.
    server: { deps: { external: [/\/dist\//] } },
  },
});

export default defineConfig({
  // By default one core is left idle, which on two cores is half of them.
  test: { maxWorkers: '100%', projects: [suite('lib', 120_000), suite('runtimes', 120_000), suite('setup', 600_000)] },
});
