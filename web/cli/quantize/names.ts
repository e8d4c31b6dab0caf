// A converted model has GGUF's names. This explains a pin, an analysis or an importance matrix that has the other ones.
import { QuantscopeError } from '../../core/index.js';
import { type Analysis, assign, type Model, outline } from '../../models/index.js';
import { usageError } from '../arguments.js';
import { type Inputs, missesImportance } from '../inputs.js';
import type { Pin } from './flags.js';

/** The index of the first weight that the pattern would pin: -1 if it matches only kept tensors, and undefined if none. */
async function firstMatch(model: Model, pattern: string): Promise<number | undefined> {
  try {
    const { tensors } = await assign(model, 'keep', { pin: [[pattern, 'fp32']] });
    return tensors.findIndex(({ scheme }) => scheme !== 'keep');
  } catch (error) {
    if (error instanceof QuantscopeError && error.code === 'NOT_FOUND') return undefined;
    throw error;
  }
}

/** Such as `: "lm_head.weight" becomes "output.weight"`, or nothing if that tensor has no counterpart. */
function renaming({ source, model, about }: Inputs, index: number): string {
  const { role, layer } = outline(source).tensors[index] ?? {};
  const twin = about.tensors.findIndex((other) => role && other.role === role && other.layer === layer && !other.kept);
  const [from, to] = [source.tensors[index], model.tensors[twin]];
  return from && to ? `: ${JSON.stringify(from.name)} becomes ${JSON.stringify(to.name)}` : '';
}

export async function checkPinNames(inputs: Inputs, pins: readonly Pin[]): Promise<void> {
  const { source, model } = inputs;
  if (source === model) return;
  for (const [pattern] of pins) {
    const index = (await firstMatch(model, pattern)) === undefined ? await firstMatch(source, pattern) : undefined;
    if (index === undefined) continue;
    throw usageError(
      `The pin ${JSON.stringify(pattern)} matches only the source's names, but pins go by the names in the GGUF ` +
        `file${renaming(inputs, index)}. --dry-run --json lists them all`,
    );
  }
}

export function checkAnalysisNames({ source, model }: Inputs, { tensors }: Analysis): void {
  const isOfSource = () => tensors.every(({ name }, index) => name === source.tensors[index]?.name);
  if (source === model || tensors.length !== source.tensors.length || !isOfSource()) return;
  throw usageError(
    "The analysis has the source's names, but GGUF output is planned after conversion. Make one with --save-analysis " +
      'and GGUF output',
  );
}

export function checkImportanceNames(inputs: Inputs): void {
  if (inputs.about.formats.includes('gguf') || !missesImportance(inputs)) return;
  throw usageError(
    "The importance matrix has none of this model's tensor names. One from llama-imatrix has GGUF's names, so it " +
      'needs GGUF output. Or it is for another model',
  );
}
