// The public types of fitting a model into a byte budget.
import type { Mix } from '../../core/mixes.js';

export type { Mix };

export type PlanFormat = 'gguf' | 'onnx' | 'safetensors';

/**
 * Schemes by tensor name, where `*` stands for any run of characters: `{ 'blk.*.attn_v.weight': 'q8_0' }`.
 * A pattern covers the whole name, and the first that matches wins. The list form keeps its order for any pattern.
 */
export type Pins = Readonly<Record<string, string>> | readonly (readonly [pattern: string, scheme: string])[];

export interface PlanOptions {
  /**
   * The most that the file may take, header and padding included. For GGUF, the name of a mix such as `Q4_K_M` stands
   * for the size of the file that `llama-quantize` would make.
   */
  maxBytes: number | Mix | Lowercase<Mix>;
  format: PlanFormat;
  pin?: Pins;
}

/** For a calibrated analysis of a language model: the smallest file whose `predictedKl` is at most `maxKl`. */
export interface KlPlanOptions extends Omit<PlanOptions, 'maxBytes'> {
  maxKl: number;
}

export interface PlannedTensor {
  name: string;
  shape: number[];
  /** As the source stores it. */
  dtype: string;
  /** The scheme to write, after any fallback. `keep` copies the tensor as the source stores it. */
  scheme: string;
  /** Of the tensor's data, without the file's padding. */
  bytes: number;
  /** Chosen by the optimiser, pinned by the caller, or kept because it must not or cannot be quantized. */
  reason: 'chosen' | 'pinned' | 'kept';
  /** Null when nothing is lost, or when a pinned scheme was not analysed. */
  sqnrDb: number | null;
}

/** Plain JSON: it can be saved, loaded and given to `write`. */
export interface Plan {
  version: 1;
  format: PlanFormat;
  maxBytes: number;
  /** The mix that `maxBytes` is the size of, if one was named. */
  mix?: Mix;
  /** The size of the file that `write` makes from this plan. */
  bytes: number;
  /** The budgets worth asking for: less than `min` is refused, and more than `max` changes nothing. */
  range: { min: number; max: number };
  /** The objective: relative squared weight error, averaged with weights for size and role. A proxy for quality. */
  error: number;
  /** Whether the errors were weighted by an importance matrix. If so, give `write` the same one. */
  importance: boolean;
  /** Set if the analysis had a calibration. Give `write` one too. */
  calibrated?: true;
  /** Then, an estimate of the file's KL divergence from the original, on a text like the calibration's. */
  predictedKl?: number;
  /** For an embedding model, the same for 1 − the mean cosine. */
  predictedDrift?: number;
  /** Set on a GGUF plan if `llama-quantize` cannot take the model, with the reason. `exportPlan` then refuses. */
  notExportable?: string;
  /** Every tensor of the model, in its order. */
  tensors: PlannedTensor[];
  notices: string[];
}

/** A scheme for every tensor, as `assign` gives. Like a plan, it is plain JSON, and can be given to `write`. */
export interface Assignment {
  version: 1;
  /** In the model's order. Each scheme is canonical, and after any fallback. `keep` copies the stored bytes. */
  tensors: Pick<PlannedTensor, 'name' | 'scheme'>[];
  notices: string[];
}

/** The file names to write into the exported command. */
export interface ExportPaths {
  source?: string;
  output?: string;
  tensorTypes?: string;
  imatrix?: string;
}

/** A plan for `llama-quantize`. */
export interface PlanExport {
  /** The text of the `--tensor-type-file`. */
  tensorTypes: string;
  /** The whole command, quoted for a POSIX shell. */
  command: string;
  /** The same, as the program and its arguments. */
  argv: string[];
}
