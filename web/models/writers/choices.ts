// Settles the scheme of every tensor of a file that is to be written.
import { isRecord } from '../../core/arguments.js';
import { loadToolsEngine } from '../../core/engine/tools-engine.js';
import { QuantscopeError, wrongArgument } from '../../core/errors.js';
import { canonicalScheme, layoutOf, resolveScheme } from '../../core/schemes.js';
import type { Scheme } from '../../core/types.js';
import { keepReasons } from '../architectures/keep.js';
import { quoted } from '../limits.js';
import { checkReadable, inTensor } from '../tensors/chunks.js';
import { contentsOf, type StoredTensor } from '../tensors/tensor.js';
import type { Model } from '../types/model.js';
import type { Plan } from '../types/plan.js';

export interface Choice {
  name: string;
  /** Canonical, and after any fallback. `keep` copies the stored bytes. */
  scheme: string;
}

/** As much of a plan as writing needs. */
export type Assignment = Pick<Plan, 'version'> & { format?: Plan['format']; tensors: readonly Choice[] };

export const isPlan = (value: unknown): value is Assignment => isRecord(value) && 'tensors' in value;

/** The plan's schemes in the order of the tensors. A plan may have been saved, edited, or made for another model. */
function plannedSchemes(plan: Assignment, tensors: readonly StoredTensor[]): string[] {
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

/** One for each tensor, in order. Whatever shapes alone can tell is refused here, before any byte is written. */
export async function chooseSchemes(model: Model, schemeOrPlan: Scheme | Assignment): Promise<Choice[]> {
  const contents = contentsOf(model);
  const engine = await loadToolsEngine();
  let wanted: string[];
  if (isPlan(schemeOrPlan)) wanted = plannedSchemes(schemeOrPlan, contents.tensors);
  else {
    const scheme = canonicalScheme(engine, schemeOrPlan);
    wanted = keepReasons(contents).map((kept) => (kept ? 'keep' : scheme));
  }
  return contents.tensors.map((tensor, index) => {
    const { name, shape } = tensor;
    try {
      const scheme = resolveScheme(engine, wanted[index] as string, shape);
      if (scheme === 'keep' || tensor.scaleOf !== undefined) return { name, scheme: 'keep' };
      checkReadable(tensor);
      layoutOf(engine, scheme, shape); // Throws if the scheme cannot take the shape.
      return { name, scheme };
    } catch (error) {
      throw inTensor(name, error);
    }
  });
}
