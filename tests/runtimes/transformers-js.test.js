import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { HF_MODELS } from '../support/hf-models.js';
import { letterTokenizer, TOKENS } from '../support/hf-tokenizers.js';
import { readAll } from '../support/model-io.js';
import { GRAPHS } from '../support/onnx-graphs.js';
import { withTransformersJs } from '../support/transformers-js.js';
import { quantscope, relativeError, scratchPath } from './support.js';

test("Transformers.js loads a planned file in Chromium, by the manual's recipe", { timeout: 300_000 }, async () => {
  const make = (valuesOf) => GRAPHS.encoder.make({ words: TOKENS, output: 'last_hidden_state', opset: 11, valuesOf });
  const [source, output] = [scratchPath('model.onnx'), scratchPath('model_q4.onnx')];
  writeFileSync(source, make());
  const { stdout } = await quantscope('quantize', source, '--max-size', '43kB', '-o', output, '--json');
  const bits = JSON.parse(stdout).tensors.flatMap(({ scheme }) => /int(\d)/.exec(scheme)?.[1] ?? []);
  expect(new Set(bits)).toEqual(new Set(['4', '8']));

  const decoded = await readAll(output);
  const files = { ...letterTokenizer(), 'config.json': JSON.stringify(HF_MODELS['bert-mean'].config) };
  files['tokenizer.json'] = JSON.stringify({ ...JSON.parse(files['tokenizer.json']), decoder: null });
  const [found, expected] = await withTransformersJs(async (open) => {
    const embedWith = async (model) =>
      (await open((name) => files[name] ?? model)).evaluate(() => [...globalThis.data]);
    return [await embedWith(readFileSync(output)), await embedWith(make((name) => Float32Array.from(decoded[name])))];
  });
  expect(found).toHaveLength(64);
  expect(relativeError(found, expected)).toBeLessThan(1e-5);
});
