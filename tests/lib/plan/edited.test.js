import { readFileSync } from 'node:fs';
import { analyze, open, plan } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { written } from '../../support/model-io.js';
import { ggufFile, safetensorsFile } from '../../support/models.js';
import { failure, saying } from '../../support/vitest/matchers.js';

const ALL = Number.POSITIVE_INFINITY;
const fp8 = { shape: [8, 64], type: 'F8_E4M3', data: Uint8Array.from({ length: 512 }, (_, i) => (i * 37) % 120) };
const TENSORS = { 'wide.weight': [8, 256], 'narrow.weight': [8, 96], 'norm.weight': [256] };
const FILES = {
  gguf: [ggufFile(TENSORS), 'q4_k q8_0'],
  safetensors: [
    safetensorsFile({ ...TENSORS, 'fp8.weight': fp8, 'fp8.weight_scale': [8, 1] }),
    'q4_k int4:block=32 adaptive:tol=0.05',
  ],
};

/** Sets a report's scheme, and the lists that must agree with it. */
function rename(saved, tensor, scheme) {
  const others = scheme.split(':')[0] === saved.schemes[0].split(':')[0] ? [] : saved.tensors;
  for (const { reports } of [tensor, ...others]) reports[0].scheme = scheme;
  saved.schemes[0] = saved.totals[0].scheme = scheme;
}
const inReports = (fields) => (tensor) => {
  for (const report of tensor.reports) Object.assign(report, fields);
};
const EDITS = [
  ...[0, 100, 1e9].map((byteLength) => (tensor) => Object.assign(tensor, { byteLength })),
  ...[undefined, 'norm'].map((kept) => (tensor) => Object.assign(tensor, { kept })),
  ...[undefined, 'wide.weight', 'none'].map((scaleOf) => (tensor) => Object.assign(tensor, { scaleOf })),
  ...[undefined, 'keep', 'KEEP', 'q2_k', 'fp32', 'int8:axis=7', 'q9'].map((fallback) => inReports({ fallback })),
  ...[0, 1e9].map((bytes) => inReports({ bytes, bitsPerValue: bytes })),
  ...['q4_k:fit=mse', 'q2_k', 'Q4_K', 'keep', 'Keep', 'int2'].map(
    (scheme) => (tensor, saved) => rename(saved, tensor, scheme),
  ),
];

describe.each(Object.keys(FILES))('a %s plan from an edited analysis', (format) => {
  async function analysed() {
    const [file, schemes] = FILES[format];
    const model = await open(file);
    const analysis = await analyze(model, schemes);
    const planWith = (edit, maxBytes, pin) => {
      const saved = structuredClone(analysis);
      edit(saved);
      return plan(model, saved, { format, maxBytes, pin });
    };
    return { model, planWith, range: (await planWith(() => {}, ALL)).range };
  }

  test('is refused, or has the size of the written file', async () => {
    const { model, planWith, range } = await analysed();
    const goals = [[range.min], [2 * range.min], [ALL], [ALL, { '*': 'q4_k' }]];
    const outcomes = new Set();
    for (const [index, edit] of model.tensors.flatMap((_, index) => EDITS.map((edit) => [index, edit]))) {
      for (const [maxBytes, pin] of goals) {
        const chosen = await planWith((saved) => edit(saved.tensors[index], saved), maxBytes, pin).catch((e) => e);
        outcomes.add(chosen instanceof Error ? chosen.code : 'planned');
        if (chosen instanceof Error) continue;
        expect((await written(model, chosen)).length).toBe(chosen.bytes);
        expect(chosen.bytes).toBeLessThanOrEqual(maxBytes);
      }
    }
    outcomes.delete('BUDGET_TOO_SMALL');
    expect(outcomes).toEqual(new Set(['planned', 'INVALID_ARGUMENT']));
  }, 60_000);

  test.each([
    [0, { byteLength: 100 }, 'in 100 bytes in it, but "wide.weight", F32 [8, 256] in 8192 bytes in the model'],
    [2, { scaleOf: 'wide.weight' }, 'as the scale of "wide.weight" in it'],
  ])('names what differs in tensor %i: %j', async (index, fields, message) => {
    const { planWith } = await analysed();
    await expect(planWith((saved) => Object.assign(saved.tensors[index], fields), ALL)).rejects.toMatchObject(
      failure('INVALID_ARGUMENT', saying(message)),
    );
  });

  test('names a fallback that was removed', async () => {
    const { planWith } = await analysed();
    await expect(planWith((saved) => delete saved.tensors[1].reports[0].fallback, ALL)).rejects.toThrow(
      '"narrow.weight" cannot have been measured in "q4_k" (it would be written as q5_0)',
    );
  });

  test('takes the kept tensors from the model, whatever the analysis says', async () => {
    const { planWith, range } = await analysed();
    const swap = ({ tensors }) => {
      [tensors[0].kept, tensors[2].kept] = [tensors[2].kept, tensors[0].kept];
    };
    expect(await planWith(swap, range.min)).toEqual(await planWith(() => {}, range.min));
  });
});

test('an analysis that release 0.1.0 saved still plans', async () => {
  const saved = JSON.parse(readFileSync(new URL('../../data/analysis-v1.json', import.meta.url), 'utf8'));
  const model = await open(safetensorsFile({ w: [16, 32], bad: [2, 2], bias: [2] }));
  const { range } = await plan(model, saved, { format: 'safetensors', maxBytes: ALL });
  const chosen = await plan(model, saved, { format: 'safetensors', maxBytes: range.min });
  expect(chosen.tensors.map(({ scheme }) => scheme)).toEqual(['q5_0', 'keep', 'keep']);
  expect((await written(model, chosen)).length).toBe(chosen.bytes);
});
