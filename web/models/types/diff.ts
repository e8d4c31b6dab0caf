// The public types of comparing two models. A Diff is plain JSON.
import type { AnalyzeOptions, Progress, Sample } from './analysis.js';
import type { MetadataValue } from './model.js';

export interface DiffOptions extends Pick<AnalyzeOptions, 'signal' | 'workers' | 'sample'> {
  onProgress?: (progress: Progress) => void;
}

/**
 * `rounded`: the difference is no more than the stored types lose. `different`: it is more. `unknown`: there is no
 * telling, and a notice says why.
 */
export type Match = 'identical' | 'rounded' | 'different' | 'unknown';

/** How far the other's values are from the original's. Places that hold a NaN or an infinity are left out. */
export interface DiffErrors {
  /** Null when nothing was lost. */
  sqnrDb: number | null;
  rmse: number;
  maxError: number;
  cosine: number;
}

export interface TensorDiff extends DiffErrors {
  /** The original's. */
  name: string;
  otherName: string;
  shape: number[];
  otherShape: number[];
  dtype: string;
  otherDtype: string;
  /** For each value, with scales and zero points. */
  bits: number;
  otherBits: number;
  /** How many values the two have in common: fewer than the shape holds if one vocabulary is the longer. */
  values: number;
  match: Match;
  /** Set if the two may be in different orders, or not each other's counterparts. The errors may then mean nothing. */
  uncertain?: true;
  /** Set if one of the two is an output head, and the other a token embedding that serves as one. */
  tied?: true;
  /** How many places hold a NaN or an infinity on either side, and in how many of those the sides disagree. */
  nonFinite?: { count: number; changed: number };
  /** Set if only some rows were read. */
  estimate?: true;
}

/** Over several pairs. Those that are `uncertain`, integers and attention masks are in no total. */
export interface DiffTotal extends DiffErrors {
  tensors: number;
  values: number;
  bits: number;
  otherBits: number;
}

/** A `description`, such as a name, a licence or how the file was quantized, does not change what the model does. */
export type MetadataKind = 'settings' | 'vocabulary' | 'template' | 'description';

export interface MetadataDiff {
  key: string;
  kind: MetadataKind;
  /** Absent on a side that lacks the key. For a long list, only the item at `list.first`, if it has one. */
  original?: MetadataValue;
  other?: MetadataValue;
  /** `changed` counts the places that both lists have and that differ. `first` is where they first part. */
  list?: { length: number; otherLength: number; changed: number; first: number };
}

export interface Diff {
  format: 'quantscope-diff';
  version: 1;
  /** Of the weights alone. `unknown` also where all the pairs agree, but some weights are not in any. */
  match: Match;
  /** Set if any pair's figures are estimates. */
  estimate?: true;
  sample?: Sample;
  /** In the original's order. */
  tensors: TensorDiff[];
  /** Of the matrices, or of the vectors if there are no matrices. `byType` has both. */
  totals: DiffTotal & { byType: (DiffTotal & { dtype: string; otherDtype: string })[] };
  /** Pairs that have no figures, because their shapes differ or one cannot be decoded. */
  skipped: { name: string; otherName: string; reason: string }[];
  onlyInOriginal: string[];
  onlyInOther: string[];
  /** The keys that differ: first those that both sides have, and descriptions last. */
  metadata: MetadataDiff[];
  /** What could be compared. `metadata` says nothing about the rest. */
  metadataCompared: MetadataKind[];
  notices: string[];
}
