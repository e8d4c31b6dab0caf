// The charts of a layer: bars for its channels, and curves of its errors.
import { brief } from '../number-text.js';
import { colourOf, dashOf } from '../theme.js';
import { axis, chartOptions, type Point } from './chart.js';
import type { Figure } from './figure.js';
import type { Series } from './series.js';

type Caption = Pick<Figure, 'name' | 'title' | 'note' | 'description'> & { x: string };

export interface Strip {
  /** The title of its axis. */
  label: string;
  slot: number;
  values: Float32Array;
  /** Drawn as grey bars behind the values, whose tops are marked so that they show within taller ones too. */
  before?: Float32Array;
  /** Keeps the axis still while the values change. Without it, the largest bar fills the strip. */
  most?: number;
  shown?(value: number): string;
}

/** Room above a strip's tallest bar, which keeps it apart from the strip over it. */
const HEADROOM = 1.2;

/** One bar for each channel, in strips that lie one under another. */
export function channelBars({ x, ...caption }: Caption, strips: readonly Strip[]): Figure {
  const channels = strips[0]?.values.length ?? 0;
  return {
    ...caption,
    inputs: strips.map(({ values }) => values),
    config(palette) {
      const series = (strip: Strip, values: Float32Array) => ({
        label: strip.label,
        yAxisID: `y${strips.indexOf(strip) || ''}`,
        data: Array.from(values, (y, channel) => ({ x: channel + 0.5, y })),
      });
      const bars = { grouped: false, barPercentage: 0.8, categoryPercentage: 1, minBarLength: 1 };
      const marks = { type: 'line', showLine: false, pointStyle: 'line', pointRadius: 2, order: -1 } as const;
      const datasetsOf = (strip: Strip) => [
        { ...series(strip, strip.values), ...bars, backgroundColor: colourOf(palette, strip.slot) },
        ...(strip.before
          ? [
              { ...series(strip, strip.before), ...bars, backgroundColor: palette.bars },
              { ...series(strip, strip.before), ...marks, borderColor: palette.text },
            ]
          : []),
      ];
      const scaleOf = (strip: Strip) => {
        const { values, before = values, most = Math.max(...values, ...before), shown = brief } = strip;
        const label = (value: number) => (value > 1.05 * most ? '' : shown(value));
        const scale = axis(palette, strip.label, { min: 0, max: HEADROOM * most, label });
        // A fixed width, so that the bars stay in place as the labels change.
        const afterFit = (fitted: { width: number }) => Object.assign(fitted, { width: 58 });
        return { ...scale, ticks: { ...scale.ticks, maxTicksLimit: 5 }, stack: 'strips', afterFit };
      };
      // Chart.js stacks axes from the bottom up.
      const scales = Object.fromEntries(strips.map((strip, i) => [`y${i || ''}`, scaleOf(strip)] as const).reverse());
      const across = axis(palette, x, { min: 0, max: channels, step: 16, grid: false });
      const tooltip = (point: Point, label: string) => {
        const { shown = brief } = strips.find((strip) => strip.label === label) ?? {};
        return `${x} ${Math.floor(point.x)}: ${shown(point.y)}`;
      };
      return {
        type: 'bar',
        data: { datasets: strips.flatMap(datasetsOf) },
        options: chartOptions(palette, { x: across, ...scales } as Parameters<typeof chartOptions>[1], tooltip),
      };
    },
  };
}

export interface Curve extends Series {
  points: readonly Point[];
}

interface CurveSettings {
  y: string;
  shownX(value: number): string;
  /** The x that is marked on each curve. */
  mark?: number;
  step?: number;
  /** The least height of the axis. */
  most?: number;
}

export const share = (value: number): string => `${brief(100 * value)}%`;

/** Curves of errors, which are shares. */
export function errorCurves({ x, ...caption }: Caption, curves: readonly Curve[], settings: CurveSettings): Figure {
  const { y, shownX, mark, step, most } = settings;
  const places = curves[0]?.points.map((point) => point.x) ?? [];
  return {
    ...caption,
    legend: curves,
    inputs: [mark, JSON.stringify(curves)],
    config(palette) {
      const datasets = curves.map(({ label, slot, points }) => ({
        label,
        data: [...points],
        borderColor: colourOf(palette, slot),
        backgroundColor: colourOf(palette, slot),
        borderDash: dashOf(slot),
        borderWidth: 2,
        pointRadius: points.map((point) => (point.x === mark ? 5 : 0)),
        pointHoverRadius: 5,
        clip: false as const,
      }));
      const rule = { type: 'line', xMin: mark, xMax: mark, borderColor: palette.bars, borderWidth: 1 } as const;
      const scales = {
        x: axis(palette, x, { min: places[0], max: places.at(-1), step, grid: false, label: shownX }),
        y: { ...axis(palette, y, { min: 0, label: share }), suggestedMax: most },
      };
      return {
        type: 'line',
        data: { datasets },
        options: chartOptions(palette, scales, (point, label) => `${label}, ${shownX(point.x)}: ${share(point.y)}`, {
          layout: { autoPadding: false, padding: { top: 6, right: 6 } },
          plugins: {
            annotation: { annotations: mark === undefined ? [] : [{ ...rule, drawTime: 'beforeDatasetsDraw' }] },
          },
        }),
      };
    },
  };
}
