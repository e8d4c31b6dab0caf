// A matrix laid over the whole tiles that store it.
import type { Study } from '../compute/protocol.js';
import { common } from '../messages/common.js';
import type { Language } from '../messages/language.js';
import { learnMessages } from '../messages/learn.js';
import { asMatrix, percent } from '../number-text.js';
import { colourOf } from '../theme.js';
import { axis, chartOptions } from './chart.js';
import type { Figure } from './figure.js';
import type { SchemeSeries } from './series.js';

/** `widest` fixes the axis, so that tiles keep their size as the matrix grows. */
export function tiles(
  language: Language,
  study: Study,
  drawn: SchemeSeries,
  [tileRows, tileColumns]: readonly [number, number],
  widest: number,
): Figure {
  const t = learnMessages[language].tiles;
  const { rows, columns } = asMatrix(study.shape);
  const [down, across] = [Math.ceil(rows / tileRows), Math.ceil(columns / tileColumns)];
  return {
    name: 'tiles',
    title: t.chart(rows, columns),
    note: t.note,
    description: t.description(rows, columns, down * across, percent(drawn.outcome.report.padding)),
    inputs: [study],
    config(palette) {
      const box = (xMin: number, yMin: number, width: number, height: number, look: object) => ({
        type: 'box' as const,
        xMin,
        yMin,
        xMax: xMin + width,
        yMax: yMin + height,
        borderWidth: 0,
        ...look,
      });
      const outline = { backgroundColor: 'transparent', borderColor: palette.surface, borderWidth: 2 };
      const annotations = [
        box(0, 0, across * tileColumns, down * tileRows, { backgroundColor: palette.bars }),
        box(0, 0, columns, rows, { backgroundColor: colourOf(palette, drawn.slot) }),
        ...Array.from({ length: down * across }, (_, tile) =>
          box((tile % across) * tileColumns, Math.floor(tile / across) * tileRows, tileColumns, tileRows, outline),
        ),
      ];
      const { x, y } = common[language].heat;
      return {
        type: 'line',
        data: { datasets: [] },
        options: chartOptions(
          palette,
          {
            x: axis(palette, x, { min: 0, max: widest, step: tileColumns, grid: false }),
            y: axis(palette, y, { min: 0, max: down * tileRows, step: tileRows, grid: false, reverse: true }),
          },
          () => '',
          { plugins: { annotation: { annotations } } },
        ),
      };
    },
  };
}
