// The writer table.
import { toChoice } from '../../core/arguments.js';
import { someOf } from '../limits.js';
import { contentsOf } from '../tensors/contents.js';
import { quantizedTypes } from '../tensors/dtypes.js';
import type { Model } from '../types/model.js';
import type { PlanFormat } from '../types/plan.js';
import { ggufWriter } from './gguf.js';
import { onnxWriter } from './onnx/index.js';
import { safetensorsWriter } from './safetensors.js';
import type { Writer } from './writer.js';

/** By extension. A model's usual output is the first that takes it. */
export const WRITERS: Record<PlanFormat, Writer> = {
  gguf: ggufWriter,
  onnx: onnxWriter,
  safetensors: safetensorsWriter,
};

export const FORMATS = Object.keys(WRITERS) as PlanFormat[];

export const toFormat = (value: unknown): PlanFormat => toChoice(value, FORMATS, 'format');

/** Whether a file of that format can hold a canonical scheme. */
export const canStore = (format: PlanFormat, scheme: string): boolean => WRITERS[toFormat(format)].stores(scheme);

/** Throws if the model cannot be written in that format, and otherwise gives the warnings to show. Reads nothing. */
export function checkWritable(model: Model, format: PlanFormat): string[] {
  const warnings = [...WRITERS[toFormat(format)].checkSource(model), ...(contentsOf(model).warnings ?? [])];
  const types = someOf(quantizedTypes(contentsOf(model).tensors));
  // ONNX's writer leaves such weights as they are, and has said so.
  if (!types || format === 'onnx') return warnings;
  return [
    ...warnings,
    `The source is already quantized (${types}). Quantizing it again adds to that error, and the errors shown leave ` +
      'it out. Start from an F16 or BF16 file if you can.',
  ];
}
