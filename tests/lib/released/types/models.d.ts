// The declarations of `quantscope/models` in release 0.1.0. Never update them; see check.ts.
import type * as Now from 'quantscope/models';
import type { Quantized, Report, Scheme, Schemes, Stats, Tensor } from './core.js';

export { type ErrorCode, QuantscopeError } from './core.js';
export type Source =
  | Blob
  | URL
  | string
  | ArrayBuffer
  | ArrayBufferView
  | {
      text: string;
    };
export interface OpenOptions {
  signal?: AbortSignal;
}
export interface TensorInfo {
  readonly name: string;
  readonly shape: readonly number[];
  readonly dtype: string;
  readonly byteLength: number;
}
export type MetadataValue = string | number | boolean | readonly MetadataValue[];
export interface ReadOptions {
  rows?: readonly [start: number, end: number];
  signal?: AbortSignal;
}
export interface Model {
  readonly tensors: readonly TensorInfo[];
  readonly metadata: Readonly<Record<string, MetadataValue>>;
  readonly notices: readonly string[];
  read(name: string, options?: ReadOptions): Promise<Tensor>;
  readQuantized(
    name: string,
    options?: {
      signal?: AbortSignal;
    },
  ): Promise<Quantized>;
  close(): void;
}
export type Importance = ReadonlyMap<string, ArrayLike<number>> | Readonly<Record<string, ArrayLike<number>>>;
export interface Sample {
  rows?: number;
  share?: number;
  seed?: number;
}
export interface Progress {
  fraction: number;
  tensorsDone: number;
  tensorCount: number;
}
export interface AnalysisProgress extends Progress {
  tensor?: TensorAnalysis;
}
export interface AnalyzeOptions {
  signal?: AbortSignal;
  onProgress?: (progress: AnalysisProgress) => void;
  workers?: number;
  sample?: boolean | number | Sample;
  importance?: Importance;
}
export type KeepReason = Now.KeepReason | 'integer' | 'vector' | 'norm' | 'role' | 'scale' | 'empty' | 'unreadable';
export type Flag = Now.Flag | KnownFlag;
export type KnownFlag = {
  message: string;
} & (
  | {
      kind: 'non-finite';
      count: number;
    }
  | {
      kind: 'outliers';
      axis: 'rows' | 'columns';
      count: number;
      ratio: number;
      channels: number[];
    }
  | {
      kind: 'fallback';
      scheme: string;
      fallback: string;
    }
  | {
      kind: 'unfit';
      scheme: string;
    }
  | {
      kind: 'unreadable';
    }
);
export interface TensorAnalysis {
  name: string;
  shape: number[];
  dtype: string;
  byteLength: number;
  kept?: KeepReason;
  scaleOf?: string;
  estimate?: true;
  stats: Stats | null;
  reports: Report[];
  flags: Flag[];
}
export interface Total {
  scheme: string;
  bytes: number;
  bitsPerValue: number;
  maxError: number;
  rmse: number;
  sqnrDb: number | null;
  quantized: number;
  fallbacks: number;
  kept: number;
  unfit: number;
  worst?: string;
  estimate?: true;
}
export interface Analysis {
  format: 'quantscope-analysis';
  version: 1;
  schemes: string[];
  source: {
    values: number;
    bytes: number;
  };
  estimate?: true;
  sample?: Sample;
  weighted?: true;
  tensors: TensorAnalysis[];
  totals: Total[];
}
export type PlanFormat = Now.PlanFormat | 'gguf' | 'safetensors';
export type Pins = Readonly<Record<string, string>> | readonly (readonly [pattern: string, scheme: string])[];
export interface PlanOptions {
  maxBytes: number;
  format: PlanFormat;
  pin?: Pins;
}
export interface PlannedTensor {
  name: string;
  shape: number[];
  dtype: string;
  scheme: string;
  bytes: number;
  reason: Now.PlannedTensor['reason'] | 'chosen' | 'pinned' | 'kept';
  sqnrDb: number | null;
}
export interface Plan {
  version: 1;
  format: PlanFormat;
  maxBytes: number;
  bytes: number;
  range: {
    min: number;
    max: number;
  };
  error: number;
  importance: boolean;
  tensors: PlannedTensor[];
  notices: string[];
}
export interface ExportPaths {
  source?: string;
  output?: string;
  tensorTypes?: string;
  imatrix?: string;
}
export interface PlanExport {
  tensorTypes: string;
  command: string;
  argv: string[];
}
export interface WriteOptions {
  format?: PlanFormat;
  signal?: AbortSignal;
  importance?: Importance;
  onProgress?: (progress: Progress) => void;
  workers?: number;
}
export declare function write(
  model: Now.Model,
  schemeOrPlan: Scheme | Plan,
  options?: WriteOptions,
): ReadableStream<Uint8Array>;
export declare function analysisToCsv(analysis: Now.Analysis): string;
export declare function parseAnalysis(saved: string | Uint8Array | ArrayBuffer | object): Analysis;
export declare function analyze(model: Now.Model, schemes: Schemes, options?: AnalyzeOptions): Promise<Analysis>;
export declare function readImportance(source: Source, options?: OpenOptions): Promise<Map<string, Float32Array>>;
export declare function open(source: Source | Iterable<Source>, options?: OpenOptions): Promise<Model>;
export declare function planSchemes(format: PlanFormat): string[];
export declare function plan(model: Now.Model, analysis: Now.Analysis, options: PlanOptions): Promise<Plan>;
export declare function exportPlan(plan: Plan, paths?: ExportPaths): PlanExport;
export declare function checkWritable(model: Now.Model, format: PlanFormat): string[];
