// The distribution of the values, with the levels that they are rounded to.
import type { ChartOptions } from 'chart.js';
import type { Study } from '../compute/protocol.js';
import { common } from '../messages/common.js';
import type { Language } from '../messages/language.js';
import { brief, count } from '../number-text.js';
import { colourOf } from '../theme.js';
import { axis, chartOptions, type Painter, type Point } from './chart.js';
import type { Figure } from './figure.js';
import { inputsOf, type SchemeSeries } from './series.js';

const RULER = 12;
/** Levels that are closer than this many pixels are marked on the ruler alone. */
const LEAST_GAP = 6;

type Rulers = { colour: string; levels: Float32Array; from: number; to: number }[];

/** A ruler above the plot for each grid. An annotation for each of 256 levels would take several frames. */
const rulers: Painter = {
  id: 'rulers',
  descriptors: { _scriptable: false },
  afterDatasetsDraw({ ctx, chartArea: area, scales: { x } }, _, options: { rows: () => Rulers }) {
    if (!x) return;
    const rows = options.rows();
    const within = (value: number) => Math.min(area.right, Math.max(area.left, x.getPixelForValue(value)));
    ctx.save();
    for (const [row, { colour, levels, from, to }] of rows.entries()) {
      const top = area.top - RULER * (rows.length - row);
      const places = Array.from(levels, (level) => x.getPixelForValue(level)).filter(
        (place) => place > area.left - 1 && place < area.right + 1,
      );
      const span = within(to) - within(from);
      const sparse = places.length * LEAST_GAP < span;
      ctx.fillStyle = colour;
      ctx.globalAlpha = 1;
      ctx.fillRect(within(from), top + 3.5, span, 1);
      for (const place of places) ctx.fillRect(place - (sparse ? 1 : 0.25), top, sparse ? 2 : 0.5, 8);
      ctx.globalAlpha = 0.4;
      if (sparse) for (const place of places) ctx.fillRect(place - 0.5, area.top, 1, area.height);
    }
    ctx.restore();
  },
};

/** Neighbouring bins are joined until a bar holds enough values to show a shape. */
function barsOf({ stats }: Study): { bars: Point[]; width: number } {
  const { min, max, counts } = stats.histogram;
  const wanted = Math.min(128, Math.max(32, 1.5 * Math.sqrt(stats.count)));
  let joined = 1;
  while (counts.length / joined > wanted && counts.length % (2 * joined) === 0) joined *= 2;
  const width = ((max - min) * joined) / counts.length;
  const bars = Array.from({ length: counts.length / joined }, (_, bar) => ({
    x: min + (bar + 0.5) * width,
    y: counts.slice(bar * joined, (bar + 1) * joined).reduce((sum, n) => sum + n, 0),
  }));
  if (width > 0) return { bars, width };
  // Constant data has one bar, between two empty ones that give it a width.
  const step = Math.abs(min) / 16 || 0.1;
  const middle = stats.count - stats.nonFinite;
  return { bars: [0, middle, 0].map((y, i) => ({ x: min + (i - 1) * step, y })), width: step };
}

export function histogram(language: Language, study: Study, drawn: readonly SchemeSeries[], log: boolean): Figure {
  const t = common[language].histogram;
  const { min, max } = study.stats;
  const grids = drawn.flatMap(({ outcome, ...series }) => {
    const grid = outcome.inspection;
    if (grid?.lowest === undefined || grid.highest === undefined) return [];
    return [{ ...series, levels: grid.levels, from: grid.lowest, to: grid.highest, outcome }];
  });
  const grouped = grids.some(({ outcome }) => outcome.report.scale === undefined && outcome.inspection?.scale !== 1);
  const clips = (grids[0]?.outcome.report.clipped ?? 0) > 0;
  return {
    name: 'histogram',
    title: t.title,
    note: grids.length === 0 ? undefined : grouped ? t.groupNote : clips ? t.clipNote : t.note,
    description: [
      t.description(count(study.stats.count), brief(min), brief(max), brief(study.stats.std)),
      ...grids.map(({ label, from, to }) => t.covers(label, brief(from), brief(to))),
    ].join(' '),
    legend: grids.map(({ label, slot }) => ({ label: t.levelsOf(label), slot })),
    inputs: [study, log, ...inputsOf(drawn)],
    config(palette) {
      const { bars, width } = barsOf(study);
      // A cast's range reaches far past the data, so a grid widens the axis only so much.
      const reach = 2.5 * Math.max(-min, max);
      const ends = grids.flatMap(({ from, to }) => [from, to]).filter((end) => Math.abs(end) <= reach);
      const low = Math.min((bars[0]?.x ?? 0) - width / 2, ...ends);
      const high = Math.max((bars.at(-1)?.x ?? 0) + width / 2, ...ends);
      const margin = (high - low) / 50;
      const [first] = grids;
      const shade = { type: 'box', backgroundColor: palette.shade, borderWidth: 0, drawTime: 'beforeDatasetsDraw' };
      const outside =
        first && (clips || grouped)
          ? [
              ...(first.from > low + margin / 4 ? [{ ...shade, xMax: first.from }] : []),
              ...(first.to < high - margin / 4 ? [{ ...shade, xMin: first.to }] : []),
            ]
          : [];
      const rows = () => grids.map((grid) => ({ ...grid, colour: colourOf(palette, grid.slot) }));
      return {
        type: 'bar',
        plugins: [rulers],
        data: {
          datasets: [
            {
              data: bars.map(({ x, y }) => ({ x, y: y || Number.NaN })),
              backgroundColor: palette.bars,
              barPercentage: bars.length > 48 ? 1 : 0.9,
              categoryPercentage: 1,
              // One value among millions must still show.
              minBarLength: 2,
            },
          ],
        },
        options: chartOptions(
          palette,
          {
            x: axis(palette, t.x, { min: low - margin, max: high + margin, grid: false }),
            y: axis(palette, t.y, { log, min: log ? 0.5 : 0, label: (n) => (Number.isInteger(n) ? count(n) : '') }),
          },
          ({ x, y }) => t.tooltip(count(y || 0), brief(x - width / 2), brief(x + width / 2)),
          {
            layout: { padding: { top: RULER * grids.length } },
            interaction: { mode: 'nearest', axis: 'x', intersect: false },
            plugins: {
              annotation: { annotations: outside },
              rulers: { rows },
            } as ChartOptions['plugins'],
          },
        ),
      };
    },
  };
}
