import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['tests/lib/**/*.test.js'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // The tests run the built package as Node itself loads it.
    server: { deps: { external: [/\/dist\//] } },
  },
});
