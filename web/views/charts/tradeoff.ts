// Error against size.
import type { Measurement } from '../../core/types.js';
import type { Language } from '../messages/language.js';
import { tensorMessages } from '../messages/tensor.js';
import { brief } from '../number-text.js';
import { colourOf } from '../theme.js';
import { axis, canvasFont, chartOptions, type Painter } from './chart.js';
import type { Figure } from './figure.js';
import { inputsOf, type SchemeSeries } from './series.js';

const beats = (a: Measurement, b: Measurement) =>
  a.bitsPerValue <= b.bitsPerValue && a.rmse <= b.rmse && (a.bitsPerValue < b.bitsPerValue || a.rmse < b.rmse);

/** Those that no other matches in both size and RMSE and beats in one. */
const bestTradeOffs = (drawn: readonly SchemeSeries[]): SchemeSeries[] =>
  drawn.filter((one) => !drawn.some((other) => beats(other.outcome.report, one.outcome.report)));

/** Names each point on whichever side is free. The annotation plugin lets labels overlap. */
const names: Painter = {
  id: 'names',
  descriptors: { _scriptable: false },
  afterDatasetsDraw(chart, _, options: { font: string; colour: string; ground: string }) {
    const { ctx, chartArea } = chart;
    const points = chart.data.datasets.flatMap(({ label }, index) => {
      const point = chart.getDatasetMeta(index).data[0];
      return label && point ? [{ label, x: point.x, y: point.y }] : [];
    });
    const taken = points.map(({ x, y }) => ({ left: x - 6, right: x + 6, y }));
    ctx.save();
    ctx.font = options.font;
    ctx.fillStyle = options.colour;
    ctx.strokeStyle = options.ground;
    ctx.lineWidth = 3;
    ctx.lineJoin = 'round';
    ctx.textBaseline = 'middle';
    for (const { label, x, y } of points) {
      const { width } = ctx.measureText(label);
      const place = [0, -8, 8]
        .flatMap((rise) => [x + 10, x - 10 - width].map((left) => ({ left, right: left + width, y: y + rise })))
        .filter(({ left, right }) => left >= chartArea.left && right <= chart.width)
        .find((a) => !taken.some((b) => a.left < b.right && b.left < a.right && Math.abs(a.y - b.y) < 11));
      if (!place) continue;
      taken.push(place);
      ctx.strokeText(label, place.left, place.y);
      ctx.fillText(label, place.left, place.y);
    }
    ctx.restore();
  },
};

export function tradeOff(language: Language, drawn: readonly SchemeSeries[]): Figure {
  const t = tensorMessages[language].tradeOff;
  const best = bestTradeOffs(drawn);
  const errors = drawn.map(({ outcome }) => outcome.report.rmse).filter((rmse) => rmse > 0);
  // A lossless scheme sits on the floor of the logarithmic axis.
  const floor = errors.length > 0 ? Math.min(...errors) / (errors.length < drawn.length ? 10 : 1.6) : 1e-9;
  const pointOf = ({ outcome: { report } }: SchemeSeries) => ({ x: report.bitsPerValue, y: report.rmse || floor });
  const bits = drawn.map((one) => pointOf(one).x);
  return {
    name: 'tradeoff',
    title: t.title,
    note: t.note,
    description: t.description(best.map(({ label }) => label).join(', ')),
    legend: drawn,
    inputs: inputsOf(drawn),
    config: (palette) => ({
      type: 'line',
      plugins: [names],
      data: {
        datasets: [
          {
            data: best.map(pointOf).sort((a, b) => a.x - b.x),
            borderColor: palette.muted,
            borderWidth: 1,
            borderDash: [4, 4],
            pointRadius: 0,
            order: 1,
          },
          ...drawn.map((one) => ({
            label: one.label,
            data: [pointOf(one)],
            borderColor: colourOf(palette, one.slot),
            backgroundColor: best.includes(one) ? colourOf(palette, one.slot) : palette.surface,
            borderWidth: 2,
            pointRadius: best.includes(one) ? 5.5 : 4,
            pointHoverRadius: 7,
            clip: false as const,
          })),
        ],
      },
      options: chartOptions(
        palette,
        {
          x: axis(palette, t.x, {
            grid: false,
            min: Math.max(0, Math.floor(Math.min(...bits, 32) - 1)),
            max: Math.ceil(Math.max(...bits, 0) + 1),
          }),
          y: axis(palette, 'RMSE', { log: true, min: floor, max: 1.6 * Math.max(floor, ...errors) }),
        },
        ({ x, y }, series) => (series ? t.tooltip(series, brief(x, 4), y === floor ? '0' : brief(y)) : ''),
        { plugins: { names: { font: canvasFont(palette), colour: palette.text, ground: palette.surface } } as object },
      ),
    }),
  };
}
