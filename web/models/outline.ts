// What can be said about a model from its headers, beyond the list of its tensors.
import { sizeOf } from '../core/arguments.js';
import { keepReasons } from './architectures/keep.js';
import { identify } from './architectures/table.js';
import { contentsOf } from './tensors/contents.js';
import { isQuantized, isUncounted } from './tensors/dtypes.js';
import type { KeepReason } from './types/analysis.js';
import type { Model, Place } from './types/model.js';
import type { PlanFormat } from './types/plan.js';
import { FORMATS, WRITERS } from './writers/table.js';

export interface Outline {
  /** Every file that was opened, with the shards that were found beside it. Those on disk have a `path`. */
  files: { name: string; bytes: number; path?: string }[];
  /** What `write` can make of it, the usual one first. */
  formats: PlanFormat[];
  /** How many values its tensors hold, without the scales of packed weights. Null if an unknown packing hides that. */
  values: number | null;
  /** Whether any of its tensors has been quantized already. */
  quantized: boolean;
  /** In the order of `model.tensors`. `role` is llama.cpp's name for what it does, such as `attn_q`, if that is known. */
  tensors: (Place & { role?: string; kept?: KeepReason })[];
}

function takes(format: PlanFormat, model: Model): boolean {
  try {
    WRITERS[format].checkSource(model);
    return true;
  } catch {
    return false;
  }
}

/** Reads no values. */
export function outline(model: Model): Outline {
  const contents = contentsOf(model);
  const reasons = keepReasons(contents);
  return {
    files: contents.files.map((file) => ({
      name: file.name,
      bytes: file.size,
      ...(file.kind === 'path' && { path: file.path }),
    })),
    formats: FORMATS.filter((format) => takes(format, model)),
    values: contents.tensors.some(isUncounted)
      ? null
      : contents.tensors.reduce((sum, { shape, scaleOf }) => sum + (scaleOf === undefined ? sizeOf(shape) : 0), 0),
    quantized: contents.tensors.some(isQuantized),
    tensors: contents.tensors.map(({ name }, index) => {
      const { stack, layer, kind, role } = identify(name);
      return { stack, layer, kind, role, kept: reasons[index] };
    }),
  };
}
