// What one row of the writer table provides.
import type { Engine } from '../../core/engine/engine.js';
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
  /** What a tensor takes in the file, with its padding, where it has so many bytes in that scheme. */
  footprint(tensor: TensorInfo, encoded: { scheme: string; bytes: number }): number;
  /** The whole file, exactly. `dataBytes` is what the tensors take, with their padding. */
  fileBytes(choices: () => Choice[], dataBytes: number): number | Promise<number>;
}

/** Wherever there are `choices`, they are one canonical scheme for each tensor in order, after any fallback. */
export interface Writer {
  /** As messages name the file type. */
  title: string;
  /** The schemes to analyse for a plan, with rungs for any length of row. */
  ladder: readonly string[];
  /** The largest file of this type, if there is a limit. */
  mostBytes?: number;
  /** Throws if the model cannot be written as this type of file, and otherwise gives warnings. Reads nothing. */
  checkSource(model: Model): string[];
  /** Whether the file can hold this canonical scheme. */
  stores(scheme: string): boolean;
  /** Throws, with advice, unless it can hold this tensor in that scheme. */
  checkScheme(tensor: TensorInfo, scheme: string): void;
  /** Where a tensor's use limits its scheme: the one that the file holds it in, if this is asked for. That may be `keep`. */
  heldAs?(engine: Engine, model: Model, tensor: TensorInfo, scheme: string): string;
  /** `weighted` is whether the file is to be made with an importance matrix. */
  sizing(model: Model, weighted?: boolean): Sizing;
  /** The length of what `stream` gives. */
  size(model: Model, choices: readonly Choice[], options: StreamOptions): number | Promise<number>;
  stream(model: Model, choices: readonly Choice[], options: StreamOptions): AsyncGenerator<Uint8Array>;
}

export const padded = (bytes: number, alignment: number): number => Math.ceil(bytes / alignment) * alignment;
