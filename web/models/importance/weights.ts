// Checks a caller's importance weights against a model.
import { isRecord, sizeOf, toFloats } from '../../core/arguments.js';
import { QuantscopeError, wrongArgument } from '../../core/errors.js';
import { quoted, someOf } from '../limits.js';
import type { Importance } from '../types/analysis.js';
import type { TensorInfo } from '../types/model.js';
import { origins } from './origin.js';

export interface Weights {
  /** One for each column. For a stack with weights for each matrix, their mean. */
  columns: Float32Array;
  /** A run of columns for each matrix, where they were given so. */
  matrices?: Float32Array;
}

const invalid = (message: string) => new QuantscopeError('INVALID_ARGUMENT', message);

function toWeights(value: unknown, { name, shape }: TensorInfo, isFromFile: boolean): Weights {
  const what = `importance[${quoted(name)}]`;
  const given = Float32Array.from(toFloats(value, what));
  const wrong = given.findIndex((weight) => !(weight >= 0 && Number.isFinite(weight)));
  if (wrong >= 0) throw wrongArgument(`${what}[${wrong}]`, 'finite and not negative', given[wrong]);
  const [columns, matrices] = [shape.at(-1) ?? 1, sizeOf(shape.slice(0, -2))];
  if (given.length === columns) return { columns: given };
  if (given.length !== columns * matrices) {
    const needed = matrices > 1 ? `${columns} or ${columns * matrices}` : columns;
    const subject = isFromFile ? `The importance matrix is for another model: its entry for ${quoted(name)}` : what;
    throw invalid(
      `${subject} has ${given.length} values, but the tensor's shape [${shape.join(', ')}] needs ${needed}`,
    );
  }
  const mean = new Float32Array(columns);
  for (const [i, weight] of given.entries()) mean[i % columns] = (mean[i % columns] as number) + weight / matrices;
  return { columns: mean, matrices: given };
}

/** By tensor name. Names that the model lacks are passed over, since it may be one shard, unless they all are such. */
export function toImportance(value: unknown, tensors: readonly TensorInfo[]): Map<string, Weights> {
  if (value === undefined) return new Map();
  if (!isRecord(value)) throw wrongArgument('importance', 'weights by tensor name', value);
  const given = new Map<string, unknown>(value instanceof Map ? value : Object.entries(value));
  const isFromFile = origins.has(value as Importance);
  const named = tensors.filter(({ name }) => given.has(name));
  if (named.length === 0 && given.size > 0) {
    throw invalid(
      `importance is for another model: this one has none of its tensors (${someOf([...given.keys()], 3)})`,
    );
  }
  return new Map(named.map((tensor) => [tensor.name, toWeights(given.get(tensor.name), tensor, isFromFile)]));
}
