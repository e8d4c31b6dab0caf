import { load, type Report } from 'quantscope';
import type { QuantScopeResult } from 'quantscope/element';
import 'quantscope/element';
import { analyze, open } from 'quantscope/models';

export const reports: Report[] = (await load()).compare([1, 2], 'int8');
export const bytes: number | undefined = (await analyze(await open('model.gguf'), 'q4_k')).totals[0]?.bytes;

const element = document.createElement('quant-scope');
element.schemes = ['int8', 'int4'];
element.data = new Float32Array(4);
element.addEventListener('quantscope-result', ({ detail }) => detail satisfies QuantScopeResult);
// @ts-expect-error: the types are real ones, not `any`.
element.seed = [];
