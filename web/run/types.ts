// The public types of running models.
import type { Scheme, Tensor } from '../core/types.js';
import type { Importance } from '../models/types/analysis.js';
import type { Model } from '../models/types/model.js';
import type { Assignment, Plan } from '../models/types/plan.js';

export interface RunProgress {
  /** From 0 to 1. It never falls. */
  fraction: number;
  /** Schemes and plans are quantized first. */
  stage: 'quantizing' | 'running';
  /** An estimate, once the models have run for a moment. */
  secondsLeft?: number;
}

export interface RunOptions {
  /** A string, or a text file's bytes in UTF-8, UTF-16 or UTF-32. The default is a bundled text. */
  text?: string | Uint8Array;
  /** Token ids, in place of a text. They are cut into windows as they are. */
  tokens?: ArrayLike<number>;
  /** The tokens in a window. The default is 512, or the model's own context if that is less. */
  context?: number;
  /**
   * The most windows to run. The default is 8, or 16 to calibrate a small model. An embedding model runs sentences of as
   * many tokens in all.
   */
  windows?: number;
  signal?: AbortSignal;
  onProgress?: (progress: RunProgress) => void;
  /** The most workers to use; 0 works on the calling thread. The results do not depend on it. */
  workers?: number;
}

export interface CalibrateOptions extends RunOptions {
  /** Leaves out the backward pass, which takes three quarters of the time. The result is then no `calibration` option. */
  importanceOnly?: boolean;
}

/** Another file, or what `write` would make of the original with a scheme or a plan. */
export type Candidate = Model | Scheme | Plan | Assignment;

export interface EvaluateOptions extends RunOptions {
  /** For quantizing schemes and plans, as in `write`. */
  importance?: Importance;
  calibration?: Calibration;
  /** Adds `passages` to each result. */
  passages?: boolean;
}

/**
 * A token with the figures of its prediction, or an embedding model's sentence. Tokens that share a character are one
 * piece, which has the figures of the one that changed most.
 */
export interface Piece {
  text: string;
  /** Absent on the start of a window, which is not scored. */
  kl?: number;
  /** The tokens that the two models found likeliest here, if those differ. */
  originalTop?: string;
  top?: string;
  cosine?: number;
}

/** A place in the text where a candidate is furthest from the original. */
export interface Change {
  /** Which window or sentence, from 0. */
  window: number;
  /** The sentence, or the end of the text that the models had seen. Without a tokenizer, its ids. */
  text: string;
  cosine?: number;
  /** In the window, of the last token seen. */
  position?: number;
  kl?: number;
  /** The next token in the text, or the character that it is a part of; and the one that each model found likeliest. */
  next?: string;
  originalTop?: string;
  top?: string;
}

/** Language models have the figures from `kl` to `sameTop`, and embedding models the cosines. */
export interface CandidateResult {
  label: string;
  /** Of its tensors, as stored. */
  bytes: number;
  /** The mean KL divergence of its predictions from the original's, in nats. */
  kl?: number;
  /** The standard error of that mean, with the tokens taken as independent. */
  klError?: number;
  kl99?: number;
  perplexity?: number;
  /** The share of positions at which both find the same token likeliest. */
  sameTop?: number;
  cosine?: number;
  worstCosine?: number;
  /** Of the hidden state after each layer. Null where nothing differs. */
  layers: { sqnrDb: number | null }[];
  /** The worst first. */
  changes: Change[];
  /** If they were asked for: the text that was run, with the pieces of each window or sentence in order. */
  passages?: Piece[][];
}

/** Plain JSON. */
export interface Evaluation {
  version: 1;
  kind: 'language' | 'embedding';
  /** How many tokens were scored. */
  tokens: number;
  /** How many windows or sentences were run. */
  windows: number;
  context: number;
  /** The original's. */
  perplexity?: number;
  results: CandidateResult[];
  notices: string[];
}

/** What one matrix was multiplied by. */
export interface Activations {
  /** For each input channel. */
  min: Float32Array;
  max: Float32Array;
  /** Rows at evenly spaced tokens: [rows, channels]. */
  sample: Tensor;
}

export interface Calibration {
  /** How many tokens were run, and in how many windows or sentences. */
  readonly tokens: number;
  readonly windows: number;
  /** The mean square of each input channel, by the matrices' names in GGUF, as `readImportance` gives. */
  readonly importance: Map<string, Float32Array>;
  readonly notices: string[];
  /** Takes a name in `importance`. */
  activations(name: string): Activations;
  /** The importance as the GGUF file that `llama-imatrix` writes. `dataset` is the text's name, for the file to record. */
  serializeImportance(dataset?: string): Uint8Array<ArrayBuffer>;
}
