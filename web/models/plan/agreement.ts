// A saved analysis may have been edited, or made from another file. A plan's size must not depend on that.
import type { ModelsEngine } from '../../core/engine/models-engine.js';
import { QuantscopeError, toQuantscopeError } from '../../core/errors.js';
import { layoutOf, resolveScheme } from '../../core/schemes.js';
import { quoted } from '../limits.js';
import { contentsOf } from '../tensors/contents.js';
import type { Analysis, TensorAnalysis } from '../types/analysis.js';
import type { Model } from '../types/model.js';

type Stored = Pick<TensorAnalysis, 'name' | 'dtype' | 'byteLength' | 'scaleOf'> & { shape: readonly number[] };

const facts = (tensor?: Stored): string =>
  JSON.stringify(tensor ? [tensor.name, tensor.dtype, tensor.shape, tensor.byteLength, tensor.scaleOf] : []);

function describe(tensor?: Stored): string {
  if (!tensor) return 'missing';
  const { name, dtype, shape, byteLength, scaleOf } = tensor;
  const part = scaleOf === undefined ? '' : `, as the scale of ${quoted(scaleOf)}`;
  return `${quoted(name)}, ${dtype} [${shape.join(', ')}] in ${byteLength} bytes${part}`;
}

/**
 * Refuses an analysis that differs from the model in anything that a plan's size is worked out from. `kept` is not
 * among those things: the rule for it changes between releases, so a plan asks the model.
 */
export function checkSameModel(model: Model, analysis: Analysis): void {
  const { tensors } = contentsOf(model);
  for (let index = 0; index < Math.max(analysis.tensors.length, tensors.length); index++) {
    const [analysed, actual] = [analysis.tensors[index], tensors[index]];
    if (facts(analysed) === facts(actual)) continue;
    throw new QuantscopeError(
      'INVALID_ARGUMENT',
      `The analysis is of another model, or was edited: tensor ${index} is ${describe(analysed)} in it, but ` +
        `${describe(actual)} in the model`,
    );
  }
}

/** Refuses a report's scheme, given after any fallback, unless `write` would store the tensor in just that. */
export function checkWrittenAs(engine: ModelsEngine, { name, shape }: TensorAnalysis, scheme: string): void {
  let problem: string;
  try {
    const written = resolveScheme(engine, scheme, shape);
    layoutOf(engine, written, shape);
    if (written === scheme) return;
    problem = `it would be written as ${written}`;
  } catch (error) {
    problem = toQuantscopeError(error).message;
  }
  throw new QuantscopeError(
    'INVALID_ARGUMENT',
    `The analysis was edited: tensor ${quoted(name)} cannot have been measured in ${quoted(scheme)} (${problem})`,
  );
}
