// llama.cpp runs the GGUF files that quantscope writes. The yardstick is llama-quantize's file with the same types.
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { analyze, exportPlan, plan, planSchemes, readImportance } from 'quantscope/models';
import { beforeAll, describe, expect, test } from 'vitest';
import { tensorBytes } from '../support/gguf-tensors.js';
import { embeddings, llama, llamaImatrix, llamaQuantize, logits } from './llama-cpp.js';
import { quantscope, relativeError, scratchPath, typesIn, withModel, written } from './support.js';
import { MODEL_NAMES, tinyModel } from './tiny-models.js';

/** These have one right encoding. */
const EXACT = ['q8_0', 'q5_0', 'q5_1', 'q4_0', 'q4_1', 'bf16'];
const SEARCHED = ['q6_k', 'q5_k', 'q4_k', 'q3_k', 'q2_k', 'iq4_nl', 'iq4_xs', 'q4_0:fit=mse', 'q4_k:fit=mse'];
/** Two searches round differently, so their outputs' errors differ by chance. Ours may be this many times theirs. */
const MARGIN = 1.15;

const bytesIn = async (path, file = readFileSync(path)) => tensorBytes(file, Object.keys(await typesIn(path)));

/** llama-quantize's file with one type for every weight. */
const uniform = (source, scheme, flags = []) =>
  llamaQuantize(source, 'Q8_0', [...flags, '--tensor-type', `.=${scheme.split(':')[0]}`]);

/** Writes a tiny model before a group's tests, and gives its path and the check of a file made from it. */
function useModel(name) {
  const source = scratchPath(`${name}.gguf`);
  const outputs = name === 'bert' ? embeddings : logits;
  let original;
  beforeAll(async () => {
    writeFileSync(source, tinyModel(name));
    original = await outputs(source);
  });
  async function expectAsGood(ours, theirs) {
    expect(await typesIn(ours)).toEqual(await typesIn(theirs));
    const [found, reference] = [
      relativeError(await outputs(ours), original),
      relativeError(await outputs(theirs), original),
    ];
    // Unrelated outputs have an error near 1.4, which any file would match.
    expect(reference).toBeLessThan(0.75);
    expect(found, "the error of our file's outputs").toBeLessThanOrEqual(MARGIN * reference);
  }
  return { source, outputs, expectAsGood };
}

/** llama.cpp decodes every tensor of the file to the values that quantscope reads from it. */
async function expectSameValues(path) {
  const decoded = await llamaQuantize(path, 'F32', ['--allow-requantize']);
  expect(new Set(Object.values(await typesIn(decoded)))).toEqual(new Set(['F32']));
  await withModel(path, async (model) => {
    for (const [name, bytes] of Object.entries(await bytesIn(decoded))) {
      const { data } = await model.read(name);
      expect(Buffer.from(data.buffer, data.byteOffset, data.byteLength).equals(bytes), name).toBe(true);
    }
  });
}

describe.each(MODEL_NAMES)('%s', (name) => {
  const { source, outputs, expectAsGood } = useModel(name);
  // Every format runs on the plain model, and on the one that needs their fallbacks.
  const everyFormat = ['llama', 'tied'].includes(name);

  test.each(everyFormat ? EXACT : ['q4_0'])("%s has llama-quantize's bytes, and the same outputs", async (scheme) => {
    // llama-quantize has no fallback from these types, and stops at Mamba's rows of 16.
    const narrow = ['--tensor-type', 'ssm_dt=f16'];
    const [ours, theirs] = [await written(source, scheme), await uniform(source, scheme, narrow)];
    const types = await typesIn(ours);
    expect(Object.values(types)).toContain(scheme.toUpperCase());
    expect(types).toEqual(await typesIn(theirs));
    const [found, expected] = [await bytesIn(ours), await bytesIn(theirs)];
    expect(Object.keys(types).filter((tensor) => !found[tensor].equals(expected[tensor]))).toEqual([]);
    expect(relativeError(await outputs(ours), await outputs(theirs))).toBe(0);
  });

  test.each(everyFormat ? SEARCHED : ['q6_k', 'q4_k'])('%s decodes alike, and runs as well', async (scheme) => {
    const ours = await written(source, scheme);
    await expectSameValues(ours);
    await expectAsGood(ours, await uniform(source, scheme));
  });

  // llama-imatrix needs a model that predicts tokens.
  test.each([['no', [0, 0.15, 0.7]], ...(name === 'bert' ? [] : ['gguf', 'dat'].map((form) => [form, [0.15]]))])(
    'plans with %s imatrix fit, export to the same types, and run as well',
    async (form, shares) => {
      const imatrix = form === 'no' ? undefined : await llamaImatrix(source, form);
      const importance = imatrix && (await readImportance(imatrix));
      await withModel(source, async (model) => {
        const analysis = await analyze(model, planSchemes('gguf'), { importance, sample: true, workers: 0 });
        const { range } = await plan(model, analysis, { format: 'gguf', maxBytes: Number.POSITIVE_INFINITY });
        for (const share of shares) {
          const maxBytes = Math.floor(range.min + share * (range.max - range.min));
          const chosen = await plan(model, analysis, { format: 'gguf', maxBytes });
          const ours = await written(source, chosen, { importance });
          expect(statSync(ours).size).toBe(chosen.bytes);
          expect(chosen.bytes).toBeLessThanOrEqual(maxBytes);

          const [output, tensorTypes] = [scratchPath('theirs.gguf'), scratchPath('types.txt')];
          const exported = exportPlan(chosen, { source, output, tensorTypes, imatrix });
          writeFileSync(tensorTypes, exported.tensorTypes);
          await llama(exported.argv[0], [...exported.argv.slice(1), 1]);
          await expectAsGood(ours, output);
        }
      });
    },
  );
});

describe('the command line', () => {
  const { source, expectAsGood } = useModel('llama');

  test('quantizes a model that llama.cpp split into one file that it runs', async () => {
    const [prefix, ours] = [scratchPath('part'), scratchPath('ours.gguf')];
    await llama('llama-gguf-split', ['--split', '--split-max-tensors', 8, source, prefix]);
    await quantscope('quantize', dirname(prefix), '-s', 'q4_k', '--pin', 'output.weight=q6_k', '-o', ours);
    const flags = ['--output-tensor-type', 'q6_k', '--tensor-type', '.=q4_k'];
    await expectAsGood(ours, await llamaQuantize(source, 'Q8_0', flags));
  });

  test('fits a size with an imatrix, and saves types that llama-quantize follows', async () => {
    const [imatrix, ours, types] = [
      await llamaImatrix(source, 'gguf'),
      scratchPath('ours.gguf'),
      scratchPath('types.txt'),
    ];
    await quantscope(
      'quantize',
      source,
      '--max-size',
      '900KB',
      '--imatrix',
      imatrix,
      '--tensor-types',
      types,
      '-o',
      ours,
    );
    expect(statSync(ours).size).toBeLessThanOrEqual(900_000);
    await expectAsGood(ours, await llamaQuantize(source, 'Q8_0', ['--imatrix', imatrix, '--tensor-type-file', types]));
  });
});

describe('the checks fail on a file', () => {
  const { source, expectAsGood } = useModel('llama');
  const Q4_K_BLOCK = 144;
  const WORSE = "the error of our file's outputs";

  test.each([
    [
      'whose rows are shifted by one in one tensor',
      (_, tensors) => tensors['blk.1.attn_v.weight'].copyWithin(0, Q4_K_BLOCK),
      WORSE,
    ],
    [
      'in which one tensor has lost an eighth of its blocks',
      (_, { 'blk.1.ffn_down.weight': bytes }) => bytes.fill(0, 0, bytes.length / 8),
      WORSE,
    ],
    [
      'with a wrong setting',
      (file) => file.writeFloatLE(0.5, file.indexOf('rms_epsilon') + 'rms_epsilon'.length + 4),
      WORSE,
    ],
    ['that lacks a setting', (file) => file.write('x', file.indexOf('block_count')), 'llama-results failed'],
  ])('%s', async (_, damage, message) => {
    const [ours, theirs] = [await written(source, 'q4_k'), await uniform(source, 'q4_k')];
    const file = readFileSync(ours);
    damage(file, await bytesIn(ours, file));
    writeFileSync(ours, file);
    await expect(expectAsGood(ours, theirs)).rejects.toThrow(message);
  });
});
