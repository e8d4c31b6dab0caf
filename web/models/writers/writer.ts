// What one row of the writer table provides.
import type { Calibrator } from '../importance/calibration.js';
import type { Importance, Progress } from '../types/analysis.js';
import type { Model, TensorInfo } from '../types/model.js';
import type { Assignment, Plan } from '../types/plan.js';

export type Choice = Assignment['tensors'][number];

export interface EncodeOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
  workers?: number;
  importance?: Importance;
  calibrator?: Calibrator;
  onNotice?: (notice: string, routine?: true) => void;
}

export interface StreamOptions extends EncodeOptions {
  /** The plan that the choices come from, if they do. */
  plan?: Pick<Plan, 'bytes' | 'maxBytes' | 'importance' | 'calibrated' | 'mix'>;
}

/** How large one model's file is under different choices. */
export interface Sizing {
  /** Each tensor's bytes are padded to a multiple of this. */
  alignment: number;
  /** The whole file, exactly. `dataBytes` is what the tensors take, with their padding. */
  fileBytes(choices: () => Choice[], dataBytes: number): number | Promise<number>;
}

/** Wherever there are `choices`, they are one canonical scheme for each tensor in order, after any fallback. */
export interface Writer {
  /** As messages name the file type. */
  title: string;
  /** The schemes to analyse for a plan, with rungs for any length of row. */
  ladder: readonly string[];
  /** Throws if the model cannot be written as this type of file, and otherwise gives warnings. Reads nothing. */
  checkSource(model: Model): string[];
  /** Whether the file can hold this canonical scheme. */
  stores(scheme: string): boolean;
  /** Throws, with advice, unless it can hold this tensor in that scheme. */
  checkScheme(tensor: TensorInfo, scheme: string): void;
  /** `weighted` is whether the file is to be made with an importance matrix. */
  sizing(model: Model, weighted?: boolean): Sizing;
  /** The length of what `stream` gives. */
  size(model: Model, choices: readonly Choice[], options: StreamOptions): number | Promise<number>;
  stream(model: Model, choices: readonly Choice[], options: StreamOptions): AsyncGenerator<Uint8Array>;
}

export const padded = (bytes: number, alignment: number): number => Math.ceil(bytes / alignment) * alignment;
