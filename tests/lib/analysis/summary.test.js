import { analyze, open } from 'quantscope/models';
import { expect, test } from 'vitest';
import { summarize } from '../../../dist/lib/cli/summary.js';
import { gguf } from '../../support/gguf.js';
import { weight } from '../../support/models.js';
import { safetensors } from '../../support/safetensors.js';

const summaryOf = async (bytes, schemes) => summarize(await analyze(await open(bytes), schemes), false);

test('convolutions share their footnotes', async () => {
  const kernels = [1, 3, 7].map((width) => weight(`conv${width}`, [4, 8, width, width]));
  const summary = await summaryOf(safetensors(kernels), 'q8_0 q4_k int4:block=32');
  expect(summary.match(/^\* .*/gm)).toEqual([
    '* q8_0, q4_k cannot take rows of 1, 3, 7 values, so fp16 is used (3 tensors)',
    expect.stringMatching(/^\* The blocks of q8_0, q4_k, int4:block=32 .* only 1, 3, 7 wide.*flat=32.*\(3 tensors\)$/),
  ]);
});

test('where nothing is quantized, no empty table is shown, and unknown sizes are said to be', async () => {
  const tensors = Array.from({ length: 13 }, (_, i) => [`t${i}`, 99, [2, 32], Buffer.alloc(32)]);
  const summary = await summaryOf(gguf(tensors), 'int8');
  expect(summary).toContain('Sizes leave out 13 tensors of an unknown type.');
  expect(summary).not.toContain('lowest SQNR');
});
