// The short lessons on one tensor: for each, its control, what it computes, its picture and its finding.
import { errorAgainstValue } from '../charts/errors.js';
import type { Figure } from '../charts/figure.js';
import { heatMap } from '../charts/heat.js';
import { histogram } from '../charts/histogram.js';
import type { SchemeSeries } from '../charts/series.js';
import { tiles } from '../charts/tiles.js';
import type { Generator, Trial } from '../compute/protocol.js';
import { generated, type Limits } from '../compute/sources.js';
import type { Request, Result } from '../compute/study-client.js';
import type { Language } from '../messages/language.js';
import { type Figures, learnMessages } from '../messages/learn.js';
import { brief, count, decimals, percent } from '../number-text.js';
import type { Control } from './parts.js';

export interface IdeaInput {
  language: Language;
  study: Result;
  /** One for each trial. */
  drawn: [SchemeSeries, SchemeSeries, SchemeSeries];
  value: number;
}

interface Idea extends Control {
  request(value: number): Request;
  present(input: IdeaInput): { figure: Figure; finding: string };
}

export const figuresOf = ({ outcome: { report, scheme } }: SchemeSeries): Figures => ({
  scheme,
  rmse: brief(report.rmse),
  used: report.levelsUsed === null ? '–' : count(report.levelsUsed),
  levels: count(report.levels),
  bits: decimals(report.bitsPerValue, 2),
  clipped: count(report.clipped),
  padding: percent(report.padding),
});

const on = (data: Partial<Generator>, ...trials: (string | Trial)[]): Request => ({
  source: generated({ rows: 32, columns: 128, outliers: 0, outlierKind: 'values', ...data }),
  trials: trials.map((trial) => (typeof trial === 'string' ? { scheme: trial } : trial)),
});

const rmseOf = ({ outcome }: SchemeSeries) => outcome.report.rmse;
const tolerance = (exponent: number) => Number((10 ** exponent).toPrecision(2));
const CHOICE: Limits = { min: 0, max: 2, step: 1 };
/** Every width that `adaptive` has, so that the key holds at any tolerance. */
const WIDTHS = [2, 16] as const;
const TILE = [8, 128] as const;
const MOST_COLUMNS = 4 * TILE[1];

const symmetry: Idea = {
  limits: { min: 0, max: 4, step: 0.1 },
  initial: 3.5,
  shown: (shift) => `+${decimals(shift, 1)} σ`,
  request: (shift) => on({ shift, rows: 16 }, 'int4', 'uint4'),
  present: ({ language, study, drawn }) => ({
    figure: histogram(language, study, drawn, false),
    finding: learnMessages[language].symmetry.finding(figuresOf(drawn[0]), figuresOf(drawn[1])),
  }),
};

const granularity: Idea = {
  limits: CHOICE,
  initial: 1,
  request: () => on({ outliers: 6, outlierSize: 16 }, 'int4', 'int4:axis=0', 'int4:block=32'),
  present({ language, study, drawn, value }) {
    const now = drawn[value] ?? drawn[0];
    const scale = [0, drawn[0].outcome.report.maxError] as const;
    return {
      figure: heatMap(language, study, now, { layer: 'errors', scale }),
      finding: learnMessages[language].granularity.finding(figuresOf(now), percent(rmseOf(now) / rmseOf(drawn[0]))),
    };
  },
};

const clipping: Idea = {
  limits: { min: 20, max: 100, step: 1 },
  initial: 60,
  shown: (share) => `${share}%`,
  request: (share) => on({ distribution: 'laplace', rows: 128 }, 'int4', { scheme: 'int4', clipTo: share / 100 }),
  present({ language, study, drawn: [whole, narrowed] }) {
    const t = learnMessages[language].clipping;
    const lines = [whole, { ...narrowed, slot: 0 }].map((line, i) => ({ ...line, label: t.labels[i] as string }));
    return {
      figure: errorAgainstValue(language, study, lines, false),
      finding: t.finding(figuresOf(narrowed), figuresOf(whole), count(study.stats.count)),
    };
  },
};

const grids: Idea = {
  limits: CHOICE,
  initial: 2,
  request: (shape) => on({ distribution: (['uniform', 'normal', 'student'] as const)[shape] }, 'int4', 'fp4_e2m1'),
  present({ language, study, drawn }) {
    const [integer, float] = drawn;
    const winner = rmseOf(integer) <= rmseOf(float) ? integer : float;
    return {
      figure: histogram(language, study, drawn, false),
      finding: learnMessages[language].grids.finding(figuresOf(integer), figuresOf(float), winner.label),
    };
  },
};

const adaptive: Idea = {
  limits: { min: -2.5, max: 0, step: 0.05 },
  initial: -1,
  shown: (exponent) => brief(tolerance(exponent)),
  request: (exponent) =>
    on(
      { distribution: 'student', rows: 16, columns: 512, outliers: 3, outlierKind: 'rows', outlierSize: 8 },
      `adaptive:tol=${tolerance(exponent)}`,
    ),
  present({ language, study, drawn: [now] }) {
    const { heat, report } = now.outcome;
    const [narrowest, widest] = [Math.min(...heat.widths), Math.max(...heat.widths)];
    return {
      figure: heatMap(language, study, now, { layer: 'widths', scale: WIDTHS }),
      finding: learnMessages[language].adaptive.finding(figuresOf(now), narrowest, widest, brief(report.maxError)),
    };
  },
};

const calibration: Idea = {
  limits: { min: 2, max: 14, step: 1 },
  initial: 6,
  shown: (power) => count(2 ** power),
  request: (power) => on({ distribution: 'laplace', rows: 128 }, { scheme: 'uint8', calibrateOn: 2 ** power }, 'uint8'),
  present: ({ language, study, drawn: [now, own] }) => ({
    figure: histogram(language, study, [now], true),
    finding: learnMessages[language].calibration.finding(figuresOf(now), figuresOf(own), count(study.stats.count)),
  }),
};

const tilePadding: Idea = {
  limits: { min: 1, max: MOST_COLUMNS, step: 1 },
  initial: 270,
  shown: count,
  request: (columns) => on({ rows: 24, columns }, `int8:tile=${TILE.join('x')}`),
  present: ({ language, study, drawn: [now] }) => ({
    figure: tiles(language, study, { ...now, slot: 0 }, TILE, MOST_COLUMNS),
    finding: learnMessages[language].tiles.finding(figuresOf(now)),
  }),
};

export const IDEAS = { symmetry, granularity, clipping, grids, adaptive, calibration, tiles: tilePadding };
export type IdeaName = keyof typeof IDEAS;
