// Where a product errs, and how well its shape fills a matrix unit.
import { axis, chartOptions } from '../../views/charts/chart.js';
import type { Figure } from '../../views/charts/figure.js';
import { labelOf } from '../../views/charts/series.js';
import type { Language } from '../../views/messages/language.js';
import { brief, count, percent } from '../../views/number-text.js';
import { colourOf, dashOf } from '../../views/theme.js';
import { matmulMessages } from './messages.js';
import type { Product, Products } from './service.js';
import { MATMUL_LIMITS } from './state.js';

const UNIT = 128;

export const padded = (side: number): number => Math.ceil(side / UNIT) * UNIT;

/** The share of a 128 × 128 unit's work that is not padding. */
export const fillOf = (m: number, n: number, k: number): number => (m * n * k) / (padded(m) * padded(n) * padded(k));

export function channelErrors(language: Language, result: Products, slots: ReadonlyMap<string, number>): Figure {
  const t = matmulMessages[language].channels;
  const series = result.products
    .filter((product): product is Product => product.error === undefined)
    .map(({ scheme, fallback, byColumn, columnStep }) => ({
      label: labelOf(scheme, fallback),
      slot: slots.get(scheme) ?? 0,
      // A logarithmic axis has no place for an exact result.
      points: Array.from(byColumn, (y, i) => ({ x: i * columnStep, y })).filter(({ y }) => y > 0),
    }));
  const describe = ({ label, points }: (typeof series)[number]) => {
    const [worst] = points.toSorted((a, b) => b.y - a.y);
    return worst ? t.description(label, brief(worst.y), count(worst.x)) : t.exact(label);
  };
  const whole = (value: number) => (Number.isInteger(value) ? count(value) : '');
  return {
    name: 'channels',
    title: t.title,
    note: t.note,
    description: [t.title, ...series.map(describe)].join(' '),
    legend: series,
    inputs: [result],
    config: (palette) => ({
      type: 'line',
      data: {
        datasets: series.map(({ label, slot, points }) => ({
          label,
          data: points,
          borderColor: colourOf(palette, slot),
          backgroundColor: colourOf(palette, slot),
          borderDash: dashOf(slot),
          borderWidth: 1.5,
          pointRadius: points.length < 16 ? 3 : 0,
        })),
      },
      options: chartOptions(
        palette,
        {
          x: axis(palette, t.x, { min: 0, max: Math.max(1, result.n - 1), grid: false, label: whole }),
          y: axis(palette, 'RMSE', { log: true }),
        },
        ({ x, y }, scheme) => t.tooltip(scheme, count(x), brief(y)),
      ),
    }),
  };
}

export function fillCurve(language: Language, { m, n, k }: Products): Figure {
  const t = matmulMessages[language].fill;
  const at = (batch: number) => ({ x: batch, y: fillOf(batch, n, k) });
  const [now, best] = [percent(fillOf(m, n, k)), percent(fillOf(UNIT, n, k))];
  const product = (sides: number[]) => sides.map(count).join('\u00a0×\u00a0');
  return {
    name: 'fill',
    title: t.title,
    note: t.note(product([m, n, k]), product([m, n, k].map(padded)), now),
    description: t.description(count(m), now, best),
    inputs: [m, n, k],
    config: (palette) => ({
      type: 'line',
      data: {
        datasets: [
          { data: [at(m)], backgroundColor: palette.text, borderColor: palette.surface, pointRadius: 6, clip: false },
          {
            data: Array.from({ length: MATMUL_LIMITS.batch.max }, (_, i) => at(i + 1)),
            borderColor: palette.bars,
            borderWidth: 2,
            pointRadius: 0,
            clip: false,
          },
        ],
      },
      options: chartOptions(
        palette,
        {
          x: axis(palette, t.x, { min: 0, max: MATMUL_LIMITS.batch.max, step: UNIT, grid: false }),
          y: axis(palette, t.y, { min: 0, max: 1, step: 0.25, label: percent }),
        },
        ({ x, y }) => `m = ${x}: ${percent(y)}`,
      ),
    }),
  };
}
