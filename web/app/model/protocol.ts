// What the Model view gets from its side of the service. Figures for each tensor are in typed arrays, in the model's
// order, because those reach the main thread at almost no cost.
import type { FormatInfo } from '../../core/index.js';
import type { KeepReason, PlanFormat, TensorInfo, Total } from '../../models/index.js';
import type { Failure, KeyedSource } from '../../views/compute/protocol.js';
import type { Pin } from './state.js';

export interface ListedTensor extends TensorInfo {
  values: number;
  /** Its place when the names are sorted, with numbers by their value. */
  rank: number;
  kept?: KeepReason;
}

/** The tensors of one kind in a run of layers. */
export interface GridCell {
  row: number;
  from: number;
  to: number;
  tensors: number[];
}

/** The tensors that can be quantized, by kind and layer. One that belongs to no layer spans them all. */
export interface Grid {
  kinds: string[];
  firstLayer: number;
  /** One more than the last. */
  endLayer: number;
  cells: GridCell[];
  /** How many kinds there was no room for. */
  omitted: number;
}

export interface OpenRequest {
  source: KeyedSource;
  /** Whether the output is to be GGUF, for which any other model is converted. */
  gguf: boolean;
}

/** A model and its conversion are two models, each with its own id, analyses and plan. */
export interface ModelSummary {
  id: number;
  /** Of the request that it answers. */
  key: string;
  /** The name of its file, folder or repository. */
  name: string;
  converted: boolean;
  /** Why it is not converted, though GGUF was asked for. */
  refusal?: Failure;
  tensors: ListedTensor[];
  grid: Grid;
  values: number;
  bytes: number;
  /** Before any conversion, which unpacks weights and leaves out tied ones. */
  sourceBytes: number;
  /** The formats that it can be written in, the usual one first. */
  outputs: readonly PlanFormat[];
  quantized: boolean;
  notices: readonly string[];
  ladders: Record<PlanFormat, string[]>;
  /** What `formats()` gives. */
  formatTable: readonly FormatInfo[];
}

/** The table's row for a scheme, which is a format's name with any keys after a colon. */
export const formatOf = ({ formatTable }: ModelSummary, scheme: string): FormatInfo | undefined =>
  formatTable.find(({ name }) => name === scheme.split(':')[0]);

/** A scheme for each tensor, and what it does there. */
export interface Assignment {
  /** `scheme` holds positions in this. The first is empty, for a tensor that has not been measured. */
  names: string[];
  scheme: Uint16Array;
  bytes: Float64Array;
  /** Infinite where nothing is lost, and NaN where it is not known. */
  sqnrDb: Float64Array;
}

/** The name of what a tensor gets from a scheme that cannot take it. */
export const UNFIT = 'unfit';

export const MARKS = { estimate: 1, outliers: 2, 'non-finite': 4 };

export interface AnalysisRequest {
  schemes: readonly string[];
  exact: boolean;
  importance?: File;
}

export interface AnalysisSummary {
  id: number;
  model: number;
  schemes: readonly string[];
  /** One for each scheme. */
  assignments: Assignment[];
  /** The sum of each tensor's MARKS. */
  marks: Uint8Array;
  tensorsDone: number;
  fraction: number;
  estimate: boolean;
  /** Empty until every tensor is done. */
  totals: Total[];
}

export interface PlanRequest {
  format: PlanFormat;
  budget?: number;
  pins: readonly Pin[];
}

export interface PlanSummary {
  id: number;
  model: number;
  format: PlanFormat;
  /** As asked for, which may be outside the range. */
  budget: number;
  bytes: number;
  range: { min: number; max: number };
  error: number;
  estimate: boolean;
  weighted: boolean;
  assignment: Assignment;
  pinned: Uint8Array;
  /** Largest share first. */
  mix: { scheme: string; tensors: number; bytes: number }[];
  notices: string[];
  /** For llama-quantize. */
  command?: string;
}

export interface SaveRequest {
  name: string;
  format: PlanFormat;
  /** One for the whole model, in place of the plan. */
  scheme?: string;
  /** Without it, the file is gathered in a blob. */
  target?: FileSystemFileHandle;
}

export interface Saved {
  /** Unless it went to a target. */
  file?: Blob;
  notices: string[];
  /** What runs it in llama.cpp. */
  command?: string;
}

export type ExportName = 'analysis.json' | 'analysis.csv' | 'plan.json' | 'tensor-types.txt';

/** The name to save a model's file under, such as `tiny-q4_k.gguf` for `tiny.gguf`. The `.5B` of a folder stays. */
export const nameFor = (source: string, ending: string): string =>
  `${source.replace(/(-\d{5}-of-\d{5})?\.[a-z]\w*(\.index\.json)?$/i, '')}-${ending}`.replace(
    /[^\p{L}\p{N}._-]+/gu,
    '-',
  );
