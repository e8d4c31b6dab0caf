// Settles the scheme of every tensor of a file that is to be written.
import { isRecord, toOptionsRecord } from '../../core/arguments.js';
import { loadModelsEngine } from '../../core/engine/models-engine.js';
import { QuantscopeError, wrongArgument } from '../../core/errors.js';
import { canonicalScheme, layoutOf } from '../../core/schemes.js';
import type { Scheme } from '../../core/types.js';
import { schemeFor } from '../architectures/fallback.js';
import { keepReasons } from '../architectures/keep.js';
import { shortRowsAdvice } from '../architectures/short-rows.js';
import { quoted, someOf } from '../limits.js';
import { checkReadable, inTensor } from '../tensors/chunks.js';
import { contentsOf } from '../tensors/contents.js';
import type { StoredTensor } from '../tensors/tensor.js';
import type { Model } from '../types/model.js';
import type { Assignment, Pins, Plan, PlanFormat } from '../types/plan.js';
import { applyPins, toPins } from './pins.js';
import { toFormat, WRITERS } from './table.js';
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

/** Whatever shapes alone can tell is refused here, before any byte is written. Gives a notice for each change of scheme. */
async function resolve(model: Model, wanted: readonly string[], format?: PlanFormat) {
  const engine = await loadModelsEngine();
  const changed = new Map<string, string[]>();
  function held(tensor: StoredTensor, scheme: string): string {
    const used = (format && WRITERS[format].heldAs?.(engine, model, tensor, scheme)) ?? scheme;
    const change = `${used} in place of ${scheme}`;
    if (used !== scheme && used !== 'keep' && !changed.get(change)?.push(quoted(tensor.name)))
      changed.set(change, [quoted(tensor.name)]);
    return used;
  }
  const tensors = contentsOf(model).tensors.map((tensor, index): Choice => {
    const { name, shape } = tensor;
    try {
      const scheme = schemeFor(engine, held(tensor, canonicalScheme(engine, wanted[index])), tensor);
      if (scheme === 'keep' || tensor.scaleOf !== undefined) return { name, scheme: 'keep' };
      checkReadable(tensor);
      layoutOf(engine, scheme, shape); // Throws if the scheme cannot take the shape.
      return { name, scheme };
    } catch (error) {
      throw inTensor(name, error);
    }
  });
  const changes = [...changed].map(
    ([change, names]) => `The file has ${change} for ${someOf(names, 2)}, as their operators need.`,
  );
  return { tensors, changes };
}

async function assignAll(model: Model, scheme: Scheme, pin: unknown, format?: PlanFormat) {
  const contents = contentsOf(model);
  const engine = await loadModelsEngine();
  const usual = canonicalScheme(engine, scheme);
  const kept = keepReasons(contents);
  const { schemes, notices } = applyPins(
    pin,
    contents.tensors.map(({ name }, index) => ({ name, kept: kept[index] !== undefined })),
  );
  const wanted = schemes.map((pinned, index) => (kept[index] ? 'keep' : (pinned ?? usual)));
  const { tensors, changes } = await resolve(model, wanted, format);
  // A mistyped scheme is refused even where its pin changes nothing.
  for (const [, pinned] of toPins(pin)) canonicalScheme(engine, pinned);
  const advice = (format && WRITERS[format].heldAs ? [] : contents.tensors).flatMap(
    ({ shape }, index) => shortRowsAdvice(engine, canonicalScheme(engine, wanted[index]), shape) ?? [],
  );
  return { tensors, changes, notices: [...notices, ...Array.from(new Set(advice), (sentence) => `${sentence}.`)] };
}

/**
 * One scheme for all but the pinned tensors and those that are always kept. It reads no values. With a `format`, the
 * schemes are those that such a file would hold.
 */
export async function assign(
  model: Model,
  scheme: Scheme,
  options?: { pin?: Pins; format?: PlanFormat },
): Promise<Assignment> {
  contentsOf(model); // Refuses what is not an open model.
  const { pin, format } = toOptionsRecord(options, ['pin', 'format']);
  const { tensors, changes, notices } = await assignAll(
    model,
    scheme,
    pin,
    format === undefined ? format : toFormat(format),
  );
  return { version: 1, tensors, notices: [...notices, ...changes] };
}

/** One for each tensor, in order. */
export function chooseSchemes(model: Model, schemeOrPlan: Scheme | ByTensor, format: PlanFormat) {
  if (!isPlan(schemeOrPlan)) return assignAll(model, schemeOrPlan, undefined, format);
  return resolve(model, plannedSchemes(schemeOrPlan, contentsOf(model).tensors), format);
}
