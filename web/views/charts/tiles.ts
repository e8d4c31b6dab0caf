// A matrix laid over the whole tiles that store it.
import type { Scale } from 'chart.js';
import type { Study } from '../compute/protocol.js';
import { common } from '../messages/common.js';
import type { Language } from '../messages/language.js';
import { learnMessages } from '../messages/learn.js';
import { asMatrix, percent } from '../number-text.js';
import { colourOf } from '../theme.js';
import { axis, type Chart, chartOptions, type Painter } from './chart.js';
import type { Figure } from './figure.js';
import type { SchemeSeries } from './series.js';

/** In pixels: between tiles, and the least that one column of values or of padding gets, so that it shows. */
const [GAP, THINNEST] = [3, 2];

const painter: Painter = {
  id: 'tiles',
  descriptors: { _scriptable: false },
  beforeDatasetsDraw: (chart, _, options: { paint(chart: Chart): void }) => options.paint(chart as Chart),
};

/** The rows fill whole tiles. `widest` fixes the axis, so that tiles keep their size as the matrix grows. */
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
    note: t.note(columns - (across - 1) * tileColumns, tileColumns),
    description: t.description(rows, columns, down * across, percent(drawn.outcome.report.padding)),
    inputs: [study],
    config(palette) {
      const paint = ({ ctx, scales }: Chart) => {
        const { x, y } = scales as Record<'x' | 'y', Scale>;
        const width = x.getPixelForValue(tileColumns) - x.getPixelForValue(0) - GAP;
        const height = y.getPixelForValue(tileRows) - y.getPixelForValue(0) - GAP;
        for (let tile = 0; tile < down * across; tile++) {
          const column = (tile % across) * tileColumns;
          const left = Math.round(x.getPixelForValue(column) + GAP);
          const top = Math.round(y.getPixelForValue(Math.floor(tile / across) * tileRows));
          const filled = (columns - column) / tileColumns;
          ctx.fillStyle = palette.bars;
          ctx.fillRect(left, top, width, height);
          ctx.fillStyle = colourOf(palette, drawn.slot);
          ctx.fillRect(left, top, filled < 1 ? THINNEST + filled * (width - 2 * THINNEST) : width, height);
        }
      };
      const { x, y } = common[language].heat;
      return {
        type: 'line',
        plugins: [painter],
        data: { datasets: [] },
        options: chartOptions(
          palette,
          {
            x: axis(palette, x, { min: 0, max: widest, step: tileColumns, grid: false }),
            y: axis(palette, y, { min: 0, max: down * tileRows, step: tileRows, grid: false, reverse: true }),
          },
          () => '',
          { plugins: { tiles: { paint } } as object },
        ),
      };
    },
  };
}
