// The lessons on cures: for each, its control, its trial on the made-up layer, its two pictures and its finding.
import type { LayerTrial } from '../../core/chart-data/cures.js';
import type { Figure } from '../charts/figure.js';
import { channelBars, errorCurves, share } from '../charts/layer.js';
import type { Series } from '../charts/series.js';
import type { LayerOutcome } from '../compute/protocol.js';
import { cureMessages, type LayerFigures } from '../messages/cures.js';
import type { Language } from '../messages/language.js';
import { brief, count, decimals } from '../number-text.js';
import type { Control } from './parts.js';

/** The layer at one value of the control, with the cure and without it. */
export interface Stop {
  value: number;
  cured: LayerOutcome;
  plain: LayerOutcome;
}

export interface CureInput {
  language: Language;
  /** The control's whole range, in order. */
  stops: readonly Stop[];
  now: Stop;
}

export interface Cure extends Required<Control> {
  layer(value: number): LayerTrial;
  /** What the cure changes in that trial. */
  cure(value: number): Partial<LayerTrial>;
  present(input: CureInput): { figures: Figure[]; finding: string };
}

/** A thing has one colour in all four lessons. */
const SLOTS = { weights: 0, outputs: 1, inputs: 2, plain: 7 };
const UNTOUCHED = { loudness: 1, likeness: 0, smoothing: 0, rotation: 1, priority: 0, feedback: false };

const error = (value: number) => `${decimals(100 * value, 1)}%`;
const inPercent = (value: number) => `${value}%`;

const figuresOf = (outcome: LayerOutcome): LayerFigures => ({
  weights: error(outcome.weights),
  outputs: error(outcome.outputs),
  fromWeights: error(outcome.fromWeights),
  fromInputs: error(outcome.fromInputs),
  inputPeak: brief(Math.max(...outcome.inputPeaks)),
  weightPeak: brief(Math.max(...outcome.weightPeaks)),
});

const bothOf = ({ cured, plain }: Stop) => [figuresOf(cured), figuresOf(plain)] as const;

type Line = Series & { of(stop: Stop): number };

/** Errors over the control's whole range, with its present value marked. */
function overRange(name: CureName, { language, stops, now }: CureInput, step: number, lines: readonly Line[]): Figure {
  const { layer: t, [name]: words } = cureMessages[language];
  const { shown } = CURES[name];
  const describe = ({ label, of }: Line) => {
    const best = stops.reduce((least, stop) => (of(stop) < of(least) ? stop : least));
    return t.curve(label, error(of(now)), error(of(best)), shown(best.value));
  };
  const description = lines.map(describe).join(' ');
  return errorCurves(
    { name: `${name}-errors`, title: words.curves, note: t.curveNote, description, x: words.control },
    lines.map(({ label, slot, of }) => ({ label, slot, points: stops.map((at) => ({ x: at.value, y: of(at) })) })),
    { y: name === 'importance' ? t.error : t.outputError, shownX: shown, mark: now.value, step },
  );
}

/** What rounding each side costs the outputs. */
function bySide(language: Language): Line[] {
  const { inputs, weights, both } = cureMessages[language].layer.rounded;
  return [
    { label: both, slot: SLOTS.outputs, of: ({ cured }) => cured.outputs },
    { label: inputs, slot: SLOTS.inputs, of: ({ cured }) => cured.fromInputs },
    { label: weights, slot: SLOTS.weights, of: ({ cured }) => cured.fromWeights },
  ];
}

const importance: Cure = {
  limits: { min: 0, max: 100, step: 5 },
  initial: 80,
  shown: inPercent,
  layer: () => ({ ...UNTOUCHED, loudness: 20, weights: 'q4_0:fit=mse' }),
  cure: (priority) => ({ priority: priority / 100 }),
  present(input) {
    const { layer, importance: t } = cureMessages[input.language];
    const { cured, plain, value } = input.now;
    const [now, before] = bothOf(input.now);
    const range = [Math.min(...cured.byColumn), Math.max(...cured.byColumn)].map(error) as [string, string];
    const description = t.description(...range, now.inputPeak);
    const most = Math.max(...input.stops.flatMap((stop) => [...stop.cured.byColumn]));
    const byColumn = { values: cured.byColumn, before: plain.byColumn, most, shown: share };
    return {
      figures: [
        channelBars({ name: 'importance', title: t.chart, note: t.note, description, x: layer.channel }, [
          { label: layer.inputs, slot: SLOTS.inputs, values: cured.inputPeaks },
          { label: layer.weightError, slot: SLOTS.weights, ...byColumn },
        ]),
        overRange('importance', input, 25, [
          { label: layer.weights, slot: SLOTS.weights, of: (stop) => stop.cured.weights },
          { label: layer.outputs, slot: SLOTS.outputs, of: (stop) => stop.cured.outputs },
        ]),
      ],
      finding: value === 0 ? t.none(now) : t.finding(now, before),
    };
  },
};

const smoothing: Cure = {
  limits: { min: 0, max: 1, step: 0.05 },
  initial: 0.5,
  shown: (strength) => brief(strength),
  layer: () => ({ ...UNTOUCHED, loudness: 20, weights: 'int8', inputs: 'int8' }),
  cure: (strength) => ({ smoothing: strength }),
  present(input) {
    const { layer, smoothing: t } = cureMessages[input.language];
    const { cured, value } = input.now;
    const [now, before] = bothOf(input.now);
    const description = t.description(now);
    return {
      figures: [
        channelBars({ name: 'smoothing', title: t.chart, note: t.note, description, x: layer.channel }, [
          { label: layer.inputs, slot: SLOTS.inputs, values: cured.inputPeaks },
          { label: layer.weights, slot: SLOTS.weights, values: cured.weightPeaks },
        ]),
        overRange('smoothing', input, 0.25, bySide(input.language)),
      ],
      finding: value === 0 ? t.none(now) : t.finding(now, before),
    };
  },
};

const rotation: Cure = {
  limits: { min: 0, max: 6, step: 1 },
  initial: 3,
  shown: (power) => count(2 ** power),
  layer: () => ({ ...UNTOUCHED, loudness: 10, weights: 'int4:axis=0', inputs: 'int4:axis=0' }),
  cure: (power) => ({ rotation: 2 ** power }),
  present(input) {
    const { layer, rotation: t } = cureMessages[input.language];
    const { cured, plain, value } = input.now;
    const [now, before] = bothOf(input.now);
    const description = t.description(now, before);
    const peaks = { values: cured.inputPeaks, before: plain.inputPeaks };
    return {
      figures: [
        channelBars({ name: 'rotation', title: t.chart, note: t.note, description, x: layer.channel }, [
          { label: layer.inputs, slot: SLOTS.inputs, ...peaks },
        ]),
        overRange('rotation', input, 1, bySide(input.language)),
      ],
      finding: value === 0 ? t.none(now) : t.finding(now, before),
    };
  },
};

const feedback: Cure = {
  limits: { min: 0, max: 95, step: 5 },
  initial: 80,
  shown: inPercent,
  layer: (likeness) => ({ ...UNTOUCHED, likeness: likeness / 100, weights: 'int4:axis=0' }),
  cure: () => ({ feedback: true }),
  present(input) {
    const { layer, feedback: t } = cureMessages[input.language];
    const [now, before] = bothOf(input.now);
    const ways = [
      { label: t.nearest, slot: SLOTS.plain, way: 'plain' },
      { label: t.fedBack, slot: SLOTS.outputs, way: 'cured' },
    ] as const;
    const most = Math.max(...input.stops.map(({ plain }) => plain.outputs));
    return {
      figures: [
        errorCurves(
          { name: 'feedback', title: t.chart, note: t.note, description: t.description(now, before), x: t.x },
          ways.map(({ way, ...series }) => ({
            ...series,
            points: Array.from(input.now[way].growth, (y, x) => ({ x, y })),
          })),
          { y: layer.outputError, shownX: count, step: 16, most },
        ),
        overRange(
          'feedback',
          input,
          25,
          ways.map(({ way, ...series }) => ({ ...series, of: (stop) => stop[way].outputs })),
        ),
      ],
      finding: t.finding(now, before),
    };
  },
};

export type CureName = 'importance' | 'smoothing' | 'rotation' | 'feedback';
export const CURES: Record<CureName, Cure> = { importance, smoothing, rotation, feedback };
