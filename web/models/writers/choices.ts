// Settles the scheme of every tensor of a file that is to be written.
import { isRecord, toOptionsRecord } from '../../core/arguments.js';
import { loadModelsEngine } from '../../core/engine/models-engine.js';
import { QuantscopeError, wrongArgument } from '../../core/errors.js';
import { canonicalScheme, layoutOf } from '../../core/schemes.js';
import type { Scheme } from '../../core/types.js';
import { shortRowsAdvice } from '../analysis/short-rows.js';
import { schemeFor } from '../architectures/fallback.js';
import { keepReasons } from '../architectures/keep.js';
import { quoted } from '../limits.js';
import { checkReadable, inTensor } from '../tensors/chunks.js';
import { type Contents, contentsOf } from '../tensors/contents.js';
import type { StoredTensor } from '../tensors/tensor.js';
import type { Model } from '../types/model.js';
import type { Assignment, Pins, Plan } from '../types/plan.js';
import { applyPins, toPins } from './pins.js';
import type { Choice } from './writer.js';

/** As much of a plan as writing needs. */
type ByTensor = Pick<Assignment, 'version' | 'tensors'> & { format?: Plan['format'] };

export const isPlan = (value: unknown): value is ByTensor => isRecord(value) && 'tensors' in value;

/** The plan's schemes in the order of the tensors. A plan may have been saved, edited, or made for another model. */
function plannedSchemes(plan: ByTensor, tensors: readonly StoredTensor[]): string[] {
  const invalid = (problem: string) => new QuantscopeError('INVALID_ARGUMENT', `The plan ${problem}`);
  if (plan.version !== 1) throw wrongArgument('plan.version', '1', plan.version);
  if (!Array.isArray(plan.tensors)) throw wrongArgument('plan.tensors', 'an array', plan.tensors);
  const schemes = new Map<string, string>();
  for (const [index, entry] of plan.tensors.entries()) {
    if (!isRecord(entry) || typeof entry.name !== 'string' || typeof entry.scheme !== 'string') {
      throw wrongArgument(`plan.tensors[${index}]`, '{ name, scheme }', entry);
    }
    if (schemes.has(entry.name)) throw invalid(`names tensor ${quoted(entry.name)} twice`);
    schemes.set(entry.name, entry.scheme);
  }
  const ordered = tensors.map(({ name }) => {
    const scheme = schemes.get(name);
    if (scheme === undefined) throw invalid(`has no scheme for tensor ${quoted(name)}. Is it for another model?`);
    schemes.delete(name);
    return scheme;
  });
  const [extra] = schemes.keys();
  if (extra !== undefined) throw invalid(`names tensor ${quoted(extra)}, which this model lacks`);
  return ordered;
}

/** Whatever shapes alone can tell is refused here, before any byte is written. */
async function resolve(contents: Contents, wanted: readonly string[]): Promise<Choice[]> {
  const engine = await loadModelsEngine();
  return contents.tensors.map((tensor, index) => {
    const { name, shape } = tensor;
    try {
      const scheme = schemeFor(engine, wanted[index] as string, tensor);
      if (scheme === 'keep' || tensor.scaleOf !== undefined) return { name, scheme: 'keep' };
      checkReadable(tensor);
      layoutOf(engine, scheme, shape); // Throws if the scheme cannot take the shape.
      return { name, scheme };
    } catch (error) {
      throw inTensor(name, error);
    }
  });
}

/** One scheme for all but the pinned tensors and those that are always kept. It reads no values. */
export async function assign(model: Model, scheme: Scheme, options?: { pin?: Pins }): Promise<Assignment> {
  const contents = contentsOf(model);
  const { pin } = toOptionsRecord(options, ['pin']);
  const engine = await loadModelsEngine();
  const usual = canonicalScheme(engine, scheme);
  const kept = keepReasons(contents);
  const { schemes, notices } = applyPins(
    pin,
    contents.tensors.map(({ name }, index) => ({ name, kept: kept[index] !== undefined })),
  );
  const wanted = schemes.map((pinned, index) => (kept[index] ? 'keep' : (pinned ?? usual)));
  const tensors = await resolve(contents, wanted);
  // A mistyped scheme is refused even where its pin changes nothing.
  for (const [, pinned] of toPins(pin)) canonicalScheme(engine, pinned);
  const advice = contents.tensors.flatMap(
    ({ shape }, index) => shortRowsAdvice(engine, canonicalScheme(engine, wanted[index]), shape) ?? [],
  );
  return { version: 1, tensors, notices: [...notices, ...Array.from(new Set(advice), (sentence) => `${sentence}.`)] };
}

/** One for each tensor, in order. */
export async function chooseSchemes(model: Model, schemeOrPlan: Scheme | ByTensor): Promise<Choice[]> {
  if (!isPlan(schemeOrPlan)) return (await assign(model, schemeOrPlan)).tensors;
  const contents = contentsOf(model);
  return resolve(contents, plannedSchemes(schemeOrPlan, contents.tensors));
}
