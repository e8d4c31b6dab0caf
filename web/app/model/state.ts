// What the Model view shows. It is apart from the view so that reading a link need not load the view.
import type { PlanFormat } from '../../models/index.js';
import type { DataSource } from '../../views/compute/protocol.js';

export type ModelSource = Extract<DataSource, { kind: 'example' | 'url' | 'files' }>;
export type Pin = readonly [pattern: string, scheme: string];

export const FORMATS = ['gguf', 'safetensors'] as const;
export const LIST_COLUMNS = ['name', 'values', 'dtype', 'stored', 'scheme', 'bytes', 'sqnrDb'] as const;
export type ListColumn = (typeof LIST_COLUMNS)[number];

export interface ModelState {
  source?: ModelSource;
  /** Of the output. Without it, GGUF stays GGUF and anything else becomes safetensors. */
  format?: PlanFormat;
  /** Those to analyse and to plan with. Without them, the planner's own for the format. */
  schemes?: readonly string[];
  /** Whether every row is read, and not a sample. */
  exact: boolean;
  importance?: File;
  /** In bytes. */
  budget?: number;
  pins: readonly Pin[];
  /** The scheme whose errors are shown. Without it, the plan's are. */
  chosen?: string;
  query: string;
  sort?: ListColumn;
  descending?: boolean;
}

/** What belonged to another model goes. With no model open it came from a link, and is meant for this one. */
export const withSource = (state: ModelState, source: ModelSource): ModelState =>
  state.source
    ? { ...state, source, importance: undefined, budget: undefined, pins: [], query: '' }
    : { ...state, source };
