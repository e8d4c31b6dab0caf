import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { fromRoot } from './support.js';

test('the built declarations keep every released type', () => {
  const args = [fromRoot('node_modules/typescript/bin/tsc'), '-p', fromRoot('tests/lib/released/types')];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  expect(status, stdout + stderr).toBe(0);
});
