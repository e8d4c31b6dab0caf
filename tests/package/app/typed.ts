import { load, type Report } from 'quantscope';
import type { QuantScopeResult } from 'quantscope/element';
import 'quantscope/element';
import { analyze, open, plan } from 'quantscope/models';
import { calibrate, type Evaluation, evaluate } from 'quantscope/run';

export const reports: Report[] = (await load()).compare([1, 2], 'int8');
export const bytes: number | undefined = (await analyze(await open('model.gguf'), 'q4_k')).totals[0]?.bytes;

const element = document.createElement('quant-scope');
element.schemes = ['int8', 'int4'];
element.data = new Float32Array(4);
element.addEventListener('quantscope-result', ({ detail }) => detail satisfies QuantScopeResult);
// @ts-expect-error: the types are real ones, not `any`.
element.seed = [];

const model = await open('model.gguf');
const { importance, activations } = await calibrate(model, { text: new Uint8Array(8), windows: 2 });
export const costs: Report[] = (await load()).compare(activations('output.weight').sample, 'int8');
export const evaluation: Evaluation = await evaluate(model, ['q4_0', model], { importance });
// @ts-expect-error: a number is no candidate.
await evaluate(model, 4);

const analysis = await analyze(model, 'q4_k q6_k', { calibration: await calibrate(model) });
export const predicted: number | undefined = (await plan(model, analysis, { format: 'gguf', maxKl: 0.1 })).predictedKl;
