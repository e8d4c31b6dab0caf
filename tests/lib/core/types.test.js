import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { fromRoot } from '../../support/folders.js';

test("ONNX Runtime's own tensor types compile as inputs", () => {
  const flags = ['--ignoreConfig', '--strict', '--noEmit', '--skipLibCheck', '--module', 'nodenext'];
  const args = [fromRoot('node_modules/typescript/bin/tsc'), ...flags, fromRoot('tests/lib/core/onnx-types.ts')];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  expect(status, stdout + stderr).toBe(0);
});
