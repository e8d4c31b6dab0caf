// The public types of analysing a whole model. An Analysis is plain JSON, and is saved as it is.
import type { Report, Stats } from '../../core/types.js';
import type { PlanFormat } from './plan.js';

/**
 * By tensor name, a weight for each column's squared error. A stack of matrices, such as a layer's experts, may
 * instead have a run of column weights for each matrix. A tensor without an entry weighs its columns alike.
 */
export type Importance = ReadonlyMap<string, ArrayLike<number>> | Readonly<Record<string, ArrayLike<number>>>;

/** What `readImportance` gives. */
export interface ImportanceMatrix extends Map<string, Float32Array> {
  /** The file that was read, which may have been found in a folder. One on disk has a `path`. */
  readonly file?: { name: string; path?: string };
}

/** What `calibrate`, of quantscope/run, gave for the same model. */
export interface Calibrated {
  readonly tokens: number;
  readonly importance: Map<string, Float32Array>;
}

/** How much of each tensor to analyse. With neither `rows` nor `share`, about 250,000 values. */
export interface Sample {
  rows?: number;
  /** Of the rows: above 0, and at most 1. */
  share?: number;
  /** Chooses the rows. The default is 0. */
  seed?: number;
}

export interface Progress {
  /** From 0 to 1. It never falls. */
  fraction: number;
  tensorsDone: number;
  tensorCount: number;
}

export interface AnalysisProgress extends Progress {
  /** The tensor that has just been finished, if any. Each comes once, in no fixed order. */
  tensor?: TensorAnalysis;
}

export interface AnalyzeOptions {
  signal?: AbortSignal;
  onProgress?: (progress: AnalysisProgress) => void;
  /** The most workers to use; 0 works on the calling thread. The default is one for each core, up to 8. */
  workers?: number;
  /** Estimates from a subset of rows. A number below 1 is a `share`, and any other number is `rows`. */
  sample?: boolean | number | Sample;
  importance?: Importance;
  /** Measures each matrix's sensitivity, in place of `importance`. That runs the model, once for each calibration. */
  calibration?: Calibrated;
  /** Where this type of file would hold a tensor in another scheme, as ONNX may, that one is measured as its fallback. */
  format?: PlanFormat;
}

/**
 * Why a tensor stays as it is stored, whatever the scheme. `role` is a tensor that llama.cpp or an ONNX graph needs unquantized,
 * `scale` is any part of a packed weight besides its codes, and `buffer` is what a model computes, such as a mask.
 */
export type KeepReason = 'integer' | 'vector' | 'norm' | 'role' | 'scale' | 'buffer' | 'empty' | 'unreadable';

/** Something to look at in a tensor. `message` says it in a sentence. Later releases may add kinds. */
export type Flag = { message: string } & (
  | { kind: 'non-finite'; count: number }
  | {
      kind: 'outliers';
      /** A column is an index along the last axis, and a row is an index along all the others together. */
      axis: 'rows' | 'columns';
      count: number;
      /** The largest channel's peak magnitude over the median channel's. */
      ratio: number;
      /** The largest few, from the largest down. */
      channels: number[];
    }
  | { kind: 'fallback'; scheme: string; fallback: string }
  | { kind: 'short-rows'; scheme: string }
  | { kind: 'unfit'; scheme: string }
  | { kind: 'unreadable' }
);

export interface TensorAnalysis {
  name: string;
  shape: number[];
  dtype: string;
  /** What the tensor takes if it stays as it is stored. */
  byteLength: number;
  /** Set if `write` and the totals leave the tensor as it is. Its reports still say what each scheme would do. */
  kept?: KeepReason;
  /** On a packed weight's scales, zero points and other parts: its name. They are dropped if it is quantized. */
  scaleOf?: string;
  /** Set on codes in an unknown packing. Their shape is not the weight's, so no count of values includes them. */
  uncounted?: true;
  /** Set if only some rows were read. `stats` then describes those rows, errors are estimates, and sizes are whole. */
  estimate?: true;
  /** With a calibration: the loss that a `weightedRmse` as large as the tensor's RMS would cause, were it quadratic. */
  sensitivity?: number;
  /** Null if the tensor's type cannot be decoded. */
  stats: Stats | null;
  /** One for each of the analysis's schemes, in that order. */
  reports: Report[];
  flags: Flag[];
}

/** One scheme over the whole model. */
export interface Total {
  scheme: string;
  /** Of every tensor, with fallbacks, and with kept and unfit tensors as stored. A file adds its header. */
  bytes: number;
  /** 0 if there are no values, or if an unknown packing hides how many there are. */
  bitsPerValue: number;
  /** These three cover the quantized tensors, and say nothing if `quantized` is 0. */
  maxError: number;
  rmse: number;
  /** Null when nothing was lost. */
  sqnrDb: number | null;
  /** How many tensors were quantized, and how many of those with a fallback. */
  quantized: number;
  fallbacks: number;
  kept: number;
  /** How many tensors the scheme cannot take. `write` refuses those, unless a plan keeps them. */
  unfit: number;
  /** The quantized tensor with the lowest SQNR, if any lost something. */
  worst?: string;
  estimate?: true;
}

export interface Analysis {
  format: 'quantscope-analysis';
  version: 1;
  /** Canonical, in the order of every `reports` and of `totals`. */
  schemes: string[];
  /** The model as it is stored. `quantized` lists any types that have been through a quantizer already. */
  source: { values: number; bytes: number; quantized?: string[] };
  /** The model's notices, if it had any: what was skipped or assumed when it was opened. */
  notices?: string[];
  /** Set if any tensor's figures are estimates. */
  estimate?: true;
  sample?: Sample;
  /** Set if `importance` was given. The tensors that it named have a `weightedRmse` in their reports. */
  weighted?: true;
  /** Set if one was given. The matrices then have a `sensitivity`, and a `weightedRmse` in their reports. */
  calibration?: {
    kind: 'language' | 'embedding';
    tokens: number;
    /** Set if the text was too short or too repetitive to trust. */
    thin?: true;
  };
  /** In the model's order. */
  tensors: TensorAnalysis[];
  totals: Total[];
}
