// The two lines that the steps draw: loss against size, and error against depth.
import type { CandidateResult, Evaluation } from '../../../run/index.js';
import { axis, chartOptions, type Point } from '../../../views/charts/chart.js';
import type { Figure } from '../../../views/charts/figure.js';
import type { Language } from '../../../views/messages/language.js';
import { brief, bytes } from '../../../views/number-text.js';
import { colourOf, type Palette } from '../../../views/theme.js';
import { modelMessages } from '../messages.js';
import type { PlanSummary } from '../protocol.js';
import { stepMessages } from './messages.js';

/** Towards 16 bits the loss falls to nothing, which would take most of a logarithmic axis. */
const LEAST_SHARE = 1e-3;

const line = (palette: Palette, data: Point[], pointRadius: number) => {
  const colour = colourOf(palette, 0);
  return {
    data,
    borderColor: colour,
    backgroundColor: colour,
    borderWidth: 2,
    pointRadius,
    order: 1,
    clip: false as const,
  };
};

/** A click chooses the nearest size. */
export function lossCurve(
  language: Language,
  kind: Evaluation['kind'],
  { curve, bytes: size, predicted }: PlanSummary,
  choose: (bytes: number) => void,
): Figure {
  const t = stepMessages[language].curve;
  const least = Math.min(LEAST_SHARE * (curve[0]?.loss ?? 0), predicted || Number.POSITIVE_INFINITY);
  const points = curve.filter(({ loss }, at) => at < 2 || loss >= least).map(({ bytes: x, loss: y }) => ({ x, y }));
  const here = predicted ? [{ x: size, y: predicted }] : [];
  const ends = (key: keyof Point, margin: number) => {
    const values = [...points, ...here].map((point) => point[key]);
    return { min: Math.min(...values) / margin, max: Math.max(...values) * margin };
  };
  const say = ({ x, y }: Point) => `${bytes(x)}: ≈ ${brief(y, 2)}`;
  return {
    name: 'predicted',
    title: t.title[kind],
    note: t.note,
    description: `${t.title[kind]}. ${[points[0], ...here, points.at(-1)].map((point) => point && say(point)).join('; ')}.`,
    inputs: [JSON.stringify([points, here])],
    config: (palette) => ({
      type: 'line',
      data: {
        datasets: [
          line(palette, points, 0),
          {
            data: here,
            backgroundColor: colourOf(palette, 1),
            borderColor: palette.surface,
            pointRadius: 7,
            pointHoverRadius: 7,
          },
        ],
      },
      options: chartOptions(
        palette,
        {
          x: axis(palette, t.x, { ...ends('x', 1.02), grid: false, label: bytes }),
          y: axis(palette, t.y[kind], { ...ends('y', 1.5), log: true }),
        },
        say,
        {
          interaction: { mode: 'nearest', axis: 'x', intersect: false },
          onClick(_, [nearest]) {
            const point = nearest?.datasetIndex === 0 && points[nearest.index];
            if (point) choose(point.x);
          },
        },
      ),
    }),
  };
}

export function layerErrors(language: Language, layers: CandidateResult['layers']): Figure {
  const t = stepMessages[language].layers;
  const points = layers.map(({ sqnrDb }, x) => ({ x, y: sqnrDb === null ? 0 : 100 * 10 ** (-sqnrDb / 20) }));
  const say = ({ x, y }: Point) => t.point(x, `${brief(y, 2)}%`);
  const worst = points.reduce((most, point) => (point.y > most.y ? point : most), points[0] ?? { x: 0, y: 0 });
  return {
    name: 'growth',
    title: t.title,
    note: t.note,
    description: t.description(say(points[0] ?? worst), say(worst), say(points.at(-1) ?? worst)),
    inputs: [layers],
    config: (palette) => ({
      type: 'line',
      data: { datasets: [line(palette, points, 2.5)] },
      options: chartOptions(
        palette,
        {
          x: axis(palette, modelMessages[language].maps.layer, {
            ...{ min: 0, max: Math.max(layers.length - 1, 1), grid: false },
            step: Math.ceil(layers.length / 8),
          }),
          y: axis(palette, t.y, { min: 0, label: (value) => `${brief(value)}%` }),
        },
        say,
      ),
    }),
  };
}
