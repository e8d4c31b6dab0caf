// Line charts of each scheme's errors: sorted, and against the value.
import type { Measured, Study } from '../compute/protocol.js';
import { common } from '../messages/common.js';
import type { Language } from '../messages/language.js';
import { brief, percent } from '../number-text.js';
import { colourOf, dashOf, type Palette } from '../theme.js';
import { axis, chartOptions, type Point } from './chart.js';
import type { Figure } from './figure.js';
import { inputsOf, type SchemeSeries } from './series.js';

function lines(palette: Palette, drawn: readonly SchemeSeries[], points: (outcome: Measured) => Point[]) {
  return drawn.map(({ label, slot, outcome }) => ({
    label,
    data: points(outcome),
    borderColor: colourOf(palette, slot),
    backgroundColor: colourOf(palette, slot),
    borderDash: dashOf(slot),
    borderWidth: 2,
    borderJoinStyle: 'round' as const,
    pointRadius: outcome.sorted.length === 1 ? 3 : 0,
    pointHoverRadius: 4,
  }));
}

/** A logarithmic axis has no place for an error of 0. */
const height = (error: number, log: boolean) => (log && error === 0 ? Number.NaN : error);

export function sortedErrors(language: Language, drawn: readonly SchemeSeries[], log: boolean): Figure {
  const t = common[language].sorted;
  const points = ({ sorted }: Measured) =>
    Array.from(sorted, (error, rank) => ({ x: rank / Math.max(1, sorted.length - 1), y: height(error, log) }));
  return {
    name: 'sorted',
    title: t.title,
    note: t.note,
    description:
      drawn
        .map(({ label, outcome: { sorted } }) =>
          t.description(label, brief(sorted[0] ?? 0), brief(sorted[sorted.length >> 1] ?? 0)),
        )
        .join(' ') || t.title,
    legend: drawn,
    inputs: [log, ...inputsOf(drawn)],
    config: (palette) => ({
      type: 'line',
      data: { datasets: lines(palette, drawn, points) },
      options: chartOptions(
        palette,
        {
          x: axis(palette, t.x, { min: 0, max: 1, step: 0.25, grid: false, label: percent }),
          y: axis(palette, t.y, { log, min: log ? undefined : 0 }),
        },
        ({ x, y }, series) => t.tooltip(series, percent(x), brief(y)),
      ),
    }),
  };
}

/** The `chosen` scheme, if any, is drawn over the others, which are faint. */
export function errorAgainstValue(
  language: Language,
  study: Study,
  drawn: readonly SchemeSeries[],
  log: boolean,
  chosen?: SchemeSeries,
): Figure {
  const t = common[language].byValue;
  const { min, max, count } = study.stats;
  const points = ({ byValue }: Measured) =>
    Array.from({ length: byValue.length / 2 }, (_, i) => ({
      x: byValue[2 * i] as number,
      y: height(byValue[2 * i + 1] as number, log),
    }));
  const worstValue = (outcome: Measured) => points(outcome).find(({ y }) => y === outcome.sorted[0])?.x ?? min;
  const emphasis = (line: ReturnType<typeof lines>[number], i: number) => {
    const faint = chosen !== undefined && drawn[i] !== chosen;
    const colour = faint ? `color-mix(in srgb, ${line.borderColor} 55%, transparent)` : line.borderColor;
    return {
      ...line,
      borderColor: colour,
      backgroundColor: colour,
      borderWidth: faint || count <= 400 ? 1 : 1.5,
      borderDash: drawn[i] === chosen ? [] : line.borderDash,
      clip: 4,
      order: Number(faint),
      // A line would invent errors where there are no values, so lone values are dots.
      spanGaps: (max - min) / 50,
      pointRadius: count <= 400 ? 2.5 : faint ? 0 : 1.5,
    };
  };
  return {
    name: 'error',
    title: t.title,
    note: t.note,
    description:
      drawn
        .map(({ label, outcome }) => t.description(label, brief(outcome.report.maxError), brief(worstValue(outcome))))
        .join(' ') || t.title,
    legend: drawn,
    inputs: [log, chosen?.outcome, ...inputsOf(drawn)],
    config: (palette) => ({
      type: 'line',
      data: { datasets: lines(palette, drawn, points).map(emphasis) },
      options: chartOptions(
        palette,
        {
          x: axis(palette, t.x, min < max ? { min, max, grid: false } : { grid: false }),
          y: axis(palette, t.y, { log, min: log ? undefined : 0 }),
        },
        ({ x, y }, series) => t.tooltip(series, brief(x), brief(y)),
      ),
    }),
  };
}
