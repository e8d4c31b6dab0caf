// What the Model view gets from its side of the service. Figures for each tensor are in typed arrays, in the model's
// order, because those reach the main thread at almost no cost.
import type { FormatInfo } from '../../core/index.js';
import type { Diff, Flag, KeepReason, Mix, PlanFormat, TensorInfo, Total } from '../../models/index.js';
import type { Evaluation } from '../../run/index.js';
import type { Failure, KeyedSource } from '../../views/compute/protocol.js';
import type { Pin, Size } from './state.js';

/** The kinds of long work. One of each may be under way. */
export type Task = 'open' | 'analyze' | 'check' | 'save' | 'compare' | 'observe';

export interface Progress {
  stage: 'calibrating' | 'measuring' | 'writing' | 'running' | 'comparing';
  /** Of the whole task. */
  fraction: number;
  secondsLeft?: number;
}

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

/** What a layer map is drawn on. The grid's cells hold positions in `tensors`. */
export interface Layout {
  tensors: readonly { name: string }[];
  grid: Grid;
}

export interface OpenRequest {
  source: KeyedSource;
  /** As in the state. */
  format?: string;
}

/** A model and its conversion are two models, each with its own id and analyses. */
export interface ModelSummary extends Layout {
  id: number;
  /** The id of the model as it was opened. */
  origin: number;
  /** Of the request that it answers. */
  key: string;
  /** The name of its file, folder or repository. */
  name: string;
  architecture?: string;
  converted: boolean;
  tensors: ListedTensor[];
  values: number;
  /** Before any conversion, which unpacks weights and leaves out tied ones. */
  sourceBytes: number;
  sourceTypes: string[];
  /** The formats that it can be written in, with conversion or without. */
  outputs: readonly PlanFormat[];
  /** The one that it will be written in, whatever was asked for. */
  format: PlanFormat;
  /** Why GGUF is not among the outputs. */
  refusal?: Failure;
  quantized: boolean;
  notices: readonly string[];
  /** The schemes that plans for the format usually choose from. */
  ladder: string[];
  /** What `formats()` gives. */
  formatTable: readonly FormatInfo[];
}

export interface Prospects {
  origin: number;
  /** Set if the model can be run. Otherwise the refusal says why not. */
  kind?: Evaluation['kind'];
  refusal?: Failure;
  /** Estimates for this device. `calibrate` includes the analysis that follows it. */
  seconds: Record<'quickWrite' | 'calibrate' | 'write' | 'evaluate' | 'observe', number>;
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
  /** The one scheme that is chosen, where `schemes` lacks it. If it is no scheme, the plan says so. */
  extra?: string;
  schemes: readonly string[];
  exact: boolean;
  format: PlanFormat;
  /** By the importance matrix that was read last, or by a calibration. */
  guide?: 'importance' | 'calibration';
}

export interface AnalysisSummary {
  /** Of the request that it answers. */
  key: string;
  model: number;
  schemes: readonly string[];
  /** Those that were asked for, but that the format cannot store. */
  unstorable: readonly string[];
  /** One for each scheme. */
  assignments: Assignment[];
  /** The sum of each tensor's MARKS. */
  marks: Uint8Array;
  tensorsDone: number;
  estimate: boolean;
  /** Empty until every tensor is done. */
  totals: Total[];
}

/** All that decides the file. */
export interface Choice extends Size {
  /** Its key. */
  analysis: string;
  format: PlanFormat;
  pins: readonly Pin[];
}

export const keyOf = (choice: Choice): string => JSON.stringify(choice);

/** What there is to choose from. */
export interface Sizes {
  range: { min: number; max: number };
  /** llama.cpp's, as far as the schemes and pins can meet them. */
  mixes: { name: Mix; bytes: number }[];
  /** With a calibration, the predicted loss at rising sizes. */
  curve: { bytes: number; loss: number }[];
}

export interface PlanSummary extends Sizes {
  model: number;
  /** As asked for, which may be outside the range. */
  budget: number;
  /** Whichever of these the plan follows. */
  chosen?: string;
  mix?: string;
  /** Why the scheme or the mix that was asked for cannot be had. The plan is then for the usual size. */
  refusal?: Failure;
  bytes: number;
  error: number;
  estimate: boolean;
  weighted: boolean;
  /** With a calibration: the KL divergence, or for an embedding model 1 − cosine. */
  predicted?: number;
  assignment: Assignment;
  pinned: Uint8Array;
  /** Largest first. */
  shares: { scheme: string; tensors: number; bytes: number }[];
  notices: string[];
  /** For llama-quantize. */
  command?: string;
}

/** The most bytes of a file that a browser is asked to hold. Some fail beyond this. */
export const MOST_HELD = 2e9;

export interface SaveRequest {
  choice: Choice;
  name: string;
  /** Without it, the file is gathered in a blob. */
  target?: FileSystemFileHandle;
}

export interface Saved {
  /** Unless it went to a target. */
  file?: Blob;
  bytes: number;
  notices: string[];
  /** What runs it. */
  command?: string;
}

export interface Checked {
  origin: number;
  /** Of the choice. */
  key: string;
  /** Without it, the bundled one was run. */
  text?: string;
  format: PlanFormat;
  bytes: number;
  /** The scheme or the mix, if there was one. */
  label?: string;
  calibrated: boolean;
  /** Whether an importance matrix, or any pin, shaped it. */
  weighted: boolean;
  pinned: boolean;
  predicted?: number;
  evaluation: Evaluation;
}

/** A second model against the one that was opened, whose tensors the layout has. */
export interface Comparison extends Layout {
  key: string;
  origin: number;
  name: string;
  diff: Diff;
}

/** What the matrices of the model, as GGUF, are multiplied by. */
export interface Observation extends Layout {
  origin: number;
  tokens: number;
  /** Safetensors. Each tensor has a row for each of some tokens, and then each channel's least and greatest value. */
  file: File;
  sampledRows: number;
  /** For each tensor that has an input: that input's name in the file, and any outliers among its channels. */
  inputs: ({ name: string; outliers?: Extract<Flag, { kind: 'outliers' }> } | undefined)[];
  notices: string[];
}

export type ExportName = 'analysis.json' | 'analysis.csv' | 'plan.json' | 'tensor-types.txt';

/** The name to save a model's file under, such as `tiny-q4_k.gguf` for `tiny.gguf`. The `.5B` of a folder stays.
 * Neither `saveBlob` nor a browser changes it, so commands can name it. */
export const nameFor = (source: string, ending: string): string =>
  `${source.replace(/(-\d{5}-of-\d{5})?\.[a-z]\w*(\.index\.json)?$/i, '')}-${ending}`
    .replace(/[^\p{L}\p{N}._]+/gu, '-')
    .replace(/^[.-]+/, '');
