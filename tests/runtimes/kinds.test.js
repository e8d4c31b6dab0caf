// What llama.cpp makes of adapters, projectors, labels and exported commands.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { analyze, exportPlan, open, plan, readImportance } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { tensorBytes } from '../support/gguf-tensors.js';
import { imageEmbedding, llama, llamaImatrix, llamaQuantize, logits } from './llama-cpp.js';
import { quantscope, relativeError, scratchPath, typesIn, withModel, written } from './support.js';
import { tinyAdapter, tinyModel, tinyProjector } from './tiny-models.js';

function saved(name, bytes) {
  const path = scratchPath(name);
  writeFileSync(path, bytes);
  return path;
}

const base = saved('llama.gguf', tinyModel('llama'));
const metadataOf = (path) => withModel(path, ({ metadata }) => metadata);

test('a quantized Gemma 3 projector gives nearly the same embedding, but not with its projection quantized', async () => {
  const projector = saved('mmproj.gguf', tinyProjector());
  const [original, ours] = [await imageEmbedding(base, projector), await written(projector, 'q8_0')];
  expect(await typesIn(ours)).toMatchObject({ 'v.blk.0.ffn_up.weight': 'Q8_0', 'mm.input_projection.weight': 'F16' });
  expect(relativeError(await imageEmbedding(base, ours), original)).toBeLessThan(0.05);

  // Under another name, nothing protects the projection.
  const renamed = (path, from, to) => {
    const bytes = readFileSync(path);
    bytes.write(to, bytes.indexOf(from));
    return saved('renamed.gguf', bytes);
  };
  const naive = renamed(await written(renamed(projector, 'mm.input', 'mm.other'), 'q8_0'), 'mm.other', 'mm.input');
  expect((await typesIn(naive))['mm.input_projection.weight']).toBe('Q8_0');
  // llama.cpp then reads past the tensor, so the outcome varies.
  const outcome = await imageEmbedding(base, naive)
    .then((values) => (relativeError(values, original) > 0.5 ? 'garbage' : 'good'))
    .catch((error) => error.message);
  expect(outcome).toMatch(/^garbage|not all finite|llama-mtmd-cli failed \(SIG/);
});

test.each([
  [32, 'Q8_0'],
  [8, 'F16'],
])('a quantized adapter of rank %i changes the logits as the original does', async (rank, typeOfB) => {
  const adapter = saved('lora.gguf', tinyAdapter(rank));
  const ours = await written(adapter, 'q8_0');
  expect(await typesIn(ours)).toMatchObject({
    'blk.0.attn_v.weight.lora_a': 'Q8_0',
    'blk.0.attn_v.weight.lora_b': typeOfB,
  });
  const original = await logits(base, ['--lora', adapter]);
  const effect = relativeError(await logits(base), original);
  expect(effect).toBeGreaterThan(0.3);
  expect(relativeError(await logits(base, ['--lora', ours]), original)).toBeLessThan(effect / 20);
});

test.each(['q3_k', 'q4_k', 'q5_k'])("a pure %s file has the label of llama-quantize's _S", async (scheme) => {
  const theirs = await llamaQuantize(base, `${scheme}_s`, ['--pure']);
  const [found, expected] = [await metadataOf(await written(base, scheme)), await metadataOf(theirs)];
  expect(found['general.file_type']).toBe(expected['general.file_type']);
});

test.each(['gguf', 'dat'])("a .%s importance matrix is recorded in llama-quantize's keys", async (form) => {
  const imatrix = await llamaImatrix(base, form);
  const ours = await written(base, 'q4_0', { importance: await readImportance(imatrix) });
  const recordIn = async (path) =>
    Object.entries(await metadataOf(path))
      .filter(([key]) => key.startsWith('quantize.imatrix.'))
      // Older builds record the folders too.
      .map(([key, value]) => [key, typeof value === 'string' ? value.split(/[\\/]/).at(-1) : value]);
  const expected = await recordIn(await llamaQuantize(base, 'Q4_0', ['--imatrix', imatrix]));
  expect(expected).toHaveLength(4);
  expect(await recordIn(ours)).toEqual(expected);
});

describe('the exported command', () => {
  test.each([
    ['a folder', dirname],
    ['a later part', (prefix) => `${prefix}-00002-of-00003.gguf`],
  ])('runs on a split model that was given as %s', async (_, given) => {
    const [prefix, work] = [scratchPath('part'), scratchPath('work')];
    await llama('llama-gguf-split', ['--split', '--split-max-tensors', 8, base, prefix]);
    mkdirSync(work);
    const [ours, theirs, types] = ['ours.gguf', 'theirs.gguf', 'types.txt'].map((name) => join(work, name));
    const flags = ['--max-size', '1MB', '--schemes', 'q4_0 q8_0', '--tensor-types', types, '-o', ours];
    const [program, ...args] = (await quantscope('quantize', given(prefix), ...flags)).stdout.trim().split(' ');
    await llama(program, [...args.with(-2, theirs), 1]);
    expect(await typesIn(theirs)).toEqual(await typesIn(ours));
  });

  async function withNan() {
    const bytes = tinyModel('llama');
    tensorBytes(bytes, Object.keys(await typesIn(base)))['output_norm.weight'].writeFloatLE(Number.NaN);
    return bytes;
  }
  const replaced = (from, to) => {
    const bytes = tinyModel('llama');
    bytes.write(to, bytes.indexOf(from));
    return bytes;
  };

  test.each([
    ['an adapter', () => tinyAdapter(32)],
    ['a projector', tinyProjector],
    ['an unknown architecture', () => replaced('llama', 'lemur')],
    ['a model with no architecture', () => replaced('general.architecture', 'x')],
    ['a model with NaN', withNan],
    ['a model aligned to 4096', () => tinyModel('llama', 4096), 'llama-results'],
  ])('is refused for %s, from which llama-quantize makes no good file', async (_, make, program = 'llama-quantize') => {
    const source = saved('source.gguf', await make());
    const model = await open(source);
    const chosen = await plan(model, await analyze(model, 'q8_0'), { format: 'gguf', maxBytes: 1e9 });
    expect(() => exportPlan(chosen)).toThrow('llama-quantize cannot make this file');
    await expect(llamaQuantize(source, 'Q8_0').then((theirs) => logits(theirs))).rejects.toThrow(`${program} failed`);
  });
});
