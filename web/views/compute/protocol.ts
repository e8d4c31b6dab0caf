// What views ask of the compute service, and what they get back. All of it survives structuredClone.

import type { Damage } from '../../core/chart-data/cures.js';
import type { Distribution, Disturbance } from '../../core/chart-data/generator.js';
import type { Profile } from '../../core/chart-data/profile.js';
import type { ErrorCode } from '../../core/errors.js';
import type { Stats, Tensor, Unfit } from '../../core/types.js';
import type { TensorInfo } from '../../models/types/model.js';

export interface Generator extends Disturbance {
  distribution: Distribution;
  rows: number;
}

/** Where a view's numbers come from. Never change one: the same object is taken to mean the same numbers. */
export type DataSource =
  | { kind: 'lesson'; outlier: number }
  | ({ kind: 'generator' } & Generator)
  | { kind: 'values'; values: Tensor; name?: string }
  | { kind: 'text'; text: string; tensor?: string }
  /** A file that comes with the site, whose address is neither shown nor put in a link. */
  | { kind: 'example'; url: string; tensor?: string }
  /** With `convert`, the tensors are those of `convert(model, 'gguf')`. */
  | { kind: 'url'; url: string; tensor?: string; convert?: true }
  /** Files from a folder have `paths`, one each, which start with the folder's name. A `note` is shown with the model's notices. */
  | {
      kind: 'files';
      files: readonly File[];
      paths?: readonly string[];
      note?: string;
      tensor?: string;
      convert?: true;
    };

export type FileSource = Extract<DataSource, { kind: 'files' }>;

/** A source with two names that outlive cloning: one for its file or base values, and one for the very tensor. */
export interface KeyedSource {
  source: DataSource;
  origin: string;
  key: string;
  /** Whether a convolution is taken as a matrix, with a row for each output. */
  matrix?: boolean;
}

/** One scheme to apply. */
export interface Trial {
  scheme: string;
  /** Cover only this share of the tensor's range, and clip the rest. */
  clipTo?: number;
  /** Take the range from a calibrator that has seen only this many values. */
  calibrateOn?: number;
  /** The flat position to inspect, in place of the largest error's. */
  focus?: number;
}

export type Measured = Profile & { scheme: string };
/** `scheme` is as the trial spelled it. */
export type Outcome = Measured | { scheme: string; report: Unfit };
export const isMeasured = (outcome: Outcome): outcome is Measured => outcome.report.error === undefined;

export interface Catalog {
  tensors: readonly TensorInfo[];
  notices: readonly string[];
}

export interface Study {
  shape: readonly number[];
  stats: Stats;
  /** Where the tensor is from a file. */
  info?: TensorInfo;
  catalog?: Catalog;
  /** One for each trial, in order. */
  outcomes: Outcome[];
}

/** A trial on the made-up layer. `shape` and `stats` are of its weights. */
export type LayerOutcome = Omit<Damage, 'values'> & Pick<Study, 'shape' | 'stats'>;

export interface Failure {
  code: ErrorCode;
  message: string;
}

/** Failures are returned, because an error that is thrown across threads loses its code. */
export type Answer<T> = { value: T; failure?: undefined } | { failure: Failure; value?: undefined };
