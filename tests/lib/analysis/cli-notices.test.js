// What the command line passes on from the library.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { f32 } from '../../support/bytes.js';
import { fromRoot } from '../../support/folders.js';
import { entry, gguf } from '../../support/gguf.js';
import { ggufFile } from '../../support/models.js';
import { torchSample } from '../../support/torch.js';
import { folderWith } from '../../support/vitest/files.js';

const run = (cwd, line) =>
  spawnSync(process.execPath, [fromRoot('dist/lib/cli/main.js'), ...line.split(' ')], { cwd, encoding: 'utf8' });

test('a saved analysis shows its notices, and -q hides notes but no loss', () => {
  const folder = folderWith({ 'm.ckpt': torchSample('training.ckpt') });
  const { stderr } = run(folder, 'compare m.ckpt -s int8 -o a.json');
  expect(stderr).toContain("optimiser's state");
  expect(run(folder, 'compare --analysis a.json').stderr).toBe(stderr);
  expect(run(folder, 'quantize m.ckpt -s int8 -o a.safetensors').stderr).toContain('Note: Only quantscope decodes');
  const quiet = run(folder, 'quantize m.ckpt -s int8 -o b.safetensors -q');
  expect(quiet.stderr).toMatch(/^Warning: The written file will lack [^\n]*\n$/);
});

test('--imatrix with a folder exports the file in it, and never overwrites that', () => {
  const NAME = 'blk.0.attn_q.weight';
  const matrix = gguf([
    [`${NAME}.in_sum2`, 0, [1, 32], f32(Array(32).fill(1))],
    [`${NAME}.counts`, 0, [1, 1], f32([1])],
  ]);
  const model = ggufFile({ [NAME]: [8, 32] }, [entry.string('general.architecture', 'llama')]);
  const folder = folderWith({ 'f/m.gguf': model, 'f/imatrix.gguf': matrix });
  const path = join(folder, 'f', 'imatrix.gguf');
  expect(run(folder, 'quantize f --imatrix f --max-size 8kB --tensor-types t.txt').stdout).toContain(path);
  expect(run(folder, 'quantize f --imatrix f -s q8_0 -o f/imatrix.gguf').status).not.toBe(0);
  expect(readFileSync(path)).toEqual(matrix);
});
