// What an element's attributes ask to be shown.
import { wrongArgument } from '../core/errors.js';
import { LAYERS } from '../views/charts/heat.js';
import type { DataSource } from '../views/compute/protocol.js';
import { INITIAL_OUTLIER, OUTLIER_COLUMNS, OUTLIER_SCHEMES, type OutlierState } from '../views/lessons/outlier-view.js';
import { ALL_LESSONS, LESSONS, type LessonName } from '../views/lessons/table.js';
import { COLUMN_NAMES, type ColumnName, MODEL_SIZE } from '../views/scheme-table.js';
import { CONTROLS, INITIAL_TENSOR, PANELS, type Panel, type TensorState } from '../views/tensor/state.js';
import type { Attributes } from './attributes.js';
import { readOutlier } from './data.js';
import { called, readChoice, readChoices, readNumber } from './parse.js';

export const USUAL_VIEWS: readonly Panel[] = ['table', 'histogram', 'sorted'];

/** `text` is a lesson's heading and idea. */
const ELEMENT_CONTROLS = [...CONTROLS, 'text'] as const;
export type ElementControl = (typeof ELEMENT_CONTROLS)[number];
const USUAL_CONTROLS: readonly ElementControl[] = ['outlier', 'tensor', 'options', 'text'];

const POSITION = { min: 0, max: Number.MAX_SAFE_INTEGER, step: 1 };

/** `state` is the part that the reader's controls may change. */
export type ViewConfig = { controls: readonly ElementControl[] } & (
  | { kind: 'tensor'; state: TensorState; panels: readonly Panel[] }
  | { kind: 'outlier'; state: OutlierState & { schemes: readonly string[] } }
  | { kind: 'lesson'; state: { lesson: LessonName; setting: number } }
);

/** Fired within an element's shadow root, which it does not leave, with the `ViewConfig` that a reader has set up. */
export const READER_CHANGE = 'reader-change';

/** A column's name, after a minus sign for descending order. */
function readOrder({ sort: text }: Attributes, columns: readonly ColumnName[]) {
  const sort = readChoice({ sort: text?.replace(/^-/, '') }, 'sort', columns);
  return { sort, descending: text?.startsWith('-') };
}

function readTable(attributes: Attributes, columns: readonly ColumnName[]) {
  const given = attributes.schemes === 'none' ? [] : attributes.schemes?.split(/\s+/);
  const schemes = [...new Set(given ?? OUTLIER_SCHEMES)];
  const { chosen = schemes.includes(INITIAL_OUTLIER.chosen) ? INITIAL_OUTLIER.chosen : (schemes[0] ?? '') } =
    attributes;
  if (attributes.chosen && !schemes.includes(chosen)) {
    throw wrongArgument(called('chosen'), `one of the schemes (${schemes.join(' ')})`, chosen);
  }
  const billions = readNumber(attributes, 'billions', MODEL_SIZE) ?? INITIAL_OUTLIER.billions;
  return { schemes, chosen, billions, ...readOrder(attributes, columns) };
}

/** `source` is called only where the config has no data of its own. */
export function readConfig(attributes: Attributes, source: () => DataSource): ViewConfig {
  readChoice(attributes, 'theme', ['auto', 'light', 'dark']);
  const controls = readChoices(attributes, 'controls', ELEMENT_CONTROLS) ?? USUAL_CONTROLS;
  const lesson = readChoice(attributes, 'lesson', ALL_LESSONS);
  if (lesson === 'outlier') {
    return {
      kind: 'outlier',
      controls,
      state: { ...readTable(attributes, OUTLIER_COLUMNS), outlier: readOutlier(attributes) },
    };
  }
  if (lesson) {
    const { limits, initial } = LESSONS[lesson];
    const setting = readNumber(attributes, 'setting', limits) ?? initial;
    return { kind: 'lesson', controls, state: { lesson, setting } };
  }
  const log = readChoices(attributes, 'log', ['counts', 'errors']) ?? [];
  const state: TensorState = {
    ...readTable(attributes, COLUMN_NAMES),
    source: source(),
    matrix: readChoice(attributes, 'matrix', ['0', '1']) === '1',
    logCounts: log.includes('counts'),
    logErrors: log.includes('errors'),
    layer: readChoice(attributes, 'layer', LAYERS) ?? INITIAL_TENSOR.layer,
    focus: readNumber(attributes, 'inspect', POSITION),
  };
  return { kind: 'tensor', controls, state, panels: readChoices(attributes, 'views', PANELS) ?? USUAL_VIEWS };
}
