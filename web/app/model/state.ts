// What the Model view shows. It is apart from the view so that reading a link need not load the view.
import type { DataSource } from '../../views/compute/protocol.js';

export type ModelSource = Extract<DataSource, { kind: 'example' | 'url' | 'files' }>;
export type Pin = readonly [pattern: string, scheme: string];

export const LIST_COLUMNS = ['name', 'values', 'dtype', 'stored', 'scheme', 'bytes', 'sqnrDb'] as const;
export type ListColumn = (typeof LIST_COLUMNS)[number];

/** As a format: GGUF for a model that would be safetensors and can be converted, and otherwise the model's own. */
export const AUTOMATIC = 'auto';

/** How large the file is to be. The first of these that is set counts. */
export interface Size {
  /** One scheme for every tensor that is not pinned. */
  chosen?: string;
  /** One of llama.cpp's, such as Q4_K_M. */
  mix?: string;
  /** In bytes. */
  budget?: number;
}

export const NO_SIZE: Size = { chosen: undefined, mix: undefined, budget: undefined };

export interface ModelState extends Size {
  source?: ModelSource;
  /** Of the output, or AUTOMATIC. Without it, the model is not converted. Only the open model can tell if it is valid. */
  format?: string;
  calibrated: boolean;
  /** Those to analyse and to plan with. Without them, the planner's own for the format. */
  schemes?: readonly string[];
  /** Whether every row is read, and not a sample. */
  exact: boolean;
  importance?: File;
  pins: readonly Pin[];
  /** A second model, to compare with the first. */
  other?: ModelSource;
  query: string;
  sort?: ListColumn;
  descending?: boolean;
}

/** What belonged to another model goes. With no model open it came from a link, and is meant for this one. */
export function withSource(state: ModelState, source: ModelSource): ModelState {
  if (state.source) return { source, format: AUTOMATIC, calibrated: false, exact: false, pins: [], query: '' };
  // A link's pins and schemes suit the format that it was made with.
  const isBound = state.pins.length > 0 || state.schemes !== undefined;
  return { ...state, source, format: state.format ?? (isBound ? undefined : AUTOMATIC) };
}
