// ONNX Runtime Web runs the files that quantscope writes, and ONNX's checker accepts them.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { analyze, open, plan, planSchemes, writtenBytes } from 'quantscope/models';
import { afterAll, expect, test } from 'vitest';
import { oldestOnnxRuntime } from '../../scripts/setup/consumers.mjs';
import { python } from '../../scripts/setup/references.mjs';
import { readAll, written } from '../support/model-io.js';
import { GRAPHS } from '../support/onnx-graphs.js';
import { runOnnx } from '../support/onnx-runtime.js';
import { execute, relativeError, scratchPath } from './support.js';

const SCHEMES = [
  ...['int4:block=32', 'uint4:block=16,scale=f16,fit=mse', 'int4:mode=affine,block=64', 'int4:codes=full,block=256'],
  ...['int8:block=128,scale=f16', 'uint8:block=32'],
];
const VARIANTS = {
  usual: {},
  'with ragged blocks': { width: 74 },
  'with odd rows': { width: 75, opset: 11 },
  'in f16': { width: 74, dtype: 'F16' },
  'from 2018': { width: 74, opset: 8, ir: 3, weightsAreInputs: true },
};
const CHECK = 'import onnx, sys\nfor path in sys.argv[1:]: onnx.checker.check_model(path, full_check=True)';
const oldest = await import(join(await oldestOnnxRuntime(), 'onnxruntime-web/dist/ort.node.min.mjs'));
const files = [];
afterAll(async () => execute(await python(['onnx']), ['-c', CHECK, ...files]));

async function expectToRun({ make, feeds }, options, schemeOrPlan, model) {
  const bytes = await written(model, schemeOrPlan, { format: 'onnx', workers: 0 });
  expect(bytes.length).toBe(await writtenBytes(model, schemeOrPlan, { format: 'onnx' }));
  files.push(scratchPath('model.onnx'));
  writeFileSync(files.at(-1), bytes);

  const decoded = await readAll(bytes);
  const twin = make({ ...options, dtype: 'F32', valuesOf: (name) => Float32Array.from(decoded[name]) });
  const [original, expected] = [await runOnnx(make(options), feeds), await runOnnx(twin, feeds)];
  for (const [graphOptimizationLevel, runtime] of [['all'], ['disabled'], ['all', oldest]]) {
    for (const [index, found] of (await runOnnx(bytes, feeds, { graphOptimizationLevel }, runtime)).entries()) {
      expect(relativeError(found, expected[index])).toBeLessThan(options.dtype === 'F16' ? 3e-3 : 1e-5);
      expect(relativeError(found, original[index])).toBeLessThan(0.4);
    }
  }
  return open(bytes);
}

const cases = Object.keys(GRAPHS).flatMap((graph) => Object.keys(VARIANTS).map((variant) => [graph, variant]));

test.each(cases)('the %s graph, %s, gives what its decoded weights give', async (name, variant) => {
  const [graph, options] = [GRAPHS[name], VARIANTS[variant]];
  const model = await open(graph.make(options));
  for (const scheme of SCHEMES) {
    const { tensors } = await expectToRun(graph, options, scheme, model);
    const weights = tensors.filter((each) => each.name.endsWith('.weight'));
    // The other schemes save nothing on some of these small weights, which are then kept.
    if (/4:block=(16|32)\b/.test(scheme)) expect(weights.filter(({ dtype }) => !dtype.startsWith('ONNX_'))).toEqual([]);
  }
  const analysis = await analyze(model, planSchemes('onnx'), { workers: 0 });
  const { range } = await plan(model, analysis, { format: 'onnx', maxBytes: Infinity });
  const planned = await plan(model, analysis, { format: 'onnx', maxBytes: 1.3 * range.min });
  expect(planned.bytes).toBe(await writtenBytes(model, planned));
  await expectToRun(graph, options, planned, model);
});
