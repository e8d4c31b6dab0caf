// A tensor from above: one colour for each cell of its heat map.
import type { ChartEvent, Scale } from 'chart.js';
import type { HeatMap } from '../../core/chart-data/profile.js';
import type { Study } from '../compute/protocol.js';
import { common } from '../messages/common.js';
import type { Language } from '../messages/language.js';
import { asMatrix, brief, count } from '../number-text.js';
import type { Palette } from '../theme.js';
import { axis, type Chart, canvasFont, chartOptions, type Painter } from './chart.js';
import type { Figure } from './figure.js';
import type { SchemeSeries } from './series.js';

export const LAYERS = ['errors', 'magnitudes', 'widths'] as const;
export type Layer = (typeof LAYERS)[number];

/** Lightness changes one way along each ramp, so it reads the same with any colour vision. */
const LIGHT_RAMP = [0xfcf8ec, 0xfbd08a, 0xf0835a, 0xbb3a6e, 0x611c7a, 0x1a1040];
const DARK_RAMP = [0x16142b, 0x4d1c73, 0xa6307a, 0xec6660, 0xfdb57c, 0xfcf6c0];

/** The red, green and blue of a share from 0 to 1. */
export function heatColour(palette: Palette, share: number): number[] {
  const ramp = palette.isDark ? DARK_RAMP : LIGHT_RAMP;
  const place = Math.min(1, Math.max(0, share || 0)) * (ramp.length - 1);
  const [from, to] = [ramp[Math.floor(place)] as number, ramp[Math.ceil(place)] as number];
  return [16, 8, 0].map((shift) => {
    const [a, b] = [(from >> shift) & 255, (to >> shift) & 255];
    return Math.round(a + (b - a) * (place % 1));
  });
}

function picture(palette: Palette, cells: ArrayLike<number>, columns: number, low: number, high: number) {
  const shades = Uint8Array.from(Array.from({ length: 256 }, (_, i) => [...heatColour(palette, i / 255), 255]).flat());
  const lookup = new Uint32Array(shades.buffer);
  const image = new ImageData(columns, cells.length / columns);
  const pixels = new Uint32Array(image.data.buffer);
  for (let i = 0; i < cells.length; i++) {
    const shade = Math.round((255 * ((cells[i] as number) - low)) / (high - low)) || 0;
    pixels[i] = lookup[Math.min(255, Math.max(0, shade))] as number;
  }
  const canvas = Object.assign(document.createElement('canvas'), { width: image.width, height: image.height });
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  return canvas;
}

const KEY_WIDTH = 68;

/** Paints the cells as one image. The matrix plugin makes an element of each, which is too slow for 16,384. */
const painter: Painter = {
  id: 'heat',
  descriptors: { _scriptable: false },
  beforeDatasetsDraw: (chart, _, options: { paint(chart: Chart): void }) => options.paint(chart as Chart),
};

export interface HeatSettings {
  layer: Layer;
  /** The ends of the colour scale, in place of 0 and the largest cell. */
  scale?: readonly [number, number];
  /** The flat position to mark. */
  mark?: number;
  /** Is given the position of the value that a clicked cell shows. */
  pick?(position: number, canvas: HTMLCanvasElement): void;
}

/** Cells can be a pixel wide, so the pointer stands for the largest within this many pixels. */
const REACH = 2;

/** The cells along one axis that are within reach of a pixel. */
function cellsNear(scale: Scale | undefined, pixel: number | null, step: number): number[] {
  const place = scale?.getValueForPixel(pixel ?? -1) ?? -1;
  if (!scale || place < 0 || place >= scale.max) return [];
  const side = Math.abs(scale.getPixelForValue(step) - scale.getPixelForValue(0));
  const reach = Math.floor(REACH / side);
  const near = Array.from({ length: 2 * reach + 1 }, (_, i) => Math.floor(place / step) - reach + i);
  return near.filter((cell) => cell >= 0 && cell * step < scale.max);
}

function cellUnder(event: ChartEvent, { scales: { x, y } }: Chart, heat: HeatMap, layer: Layer): number | undefined {
  const across = cellsNear(x, event.x, heat.columnStep);
  const near = cellsNear(y, event.y, heat.rowStep).flatMap((row) => across.map((cell) => row * heat.columns + cell));
  return near.sort((a, b) => (heat[layer][b] as number) - (heat[layer][a] as number))[0];
}

/** The rows or the columns that the cell at this index covers, such as "3–5". */
function stretch(index: number, step: number, end: number): string {
  const [first, last] = [index * step, Math.min(end, (index + 1) * step) - 1];
  return first === last ? count(first) : `${count(first)}–${count(last)}`;
}

export function heatMap(language: Language, study: Study, drawn: SchemeSeries, settings: HeatSettings): Figure {
  const t = common[language].heat;
  const { heat } = drawn.outcome;
  const { layer, mark, pick } = settings;
  const { rows, columns } = asMatrix(study.shape);
  const cells = heat[layer];
  const largest = cells.reduce((most, cell) => Math.max(most, cell), 0);
  const [low, high] = settings.scale ?? [layer === 'widths' ? 2 : 0, largest];
  const peak = cells.indexOf(largest);
  const positionIn = (cell: number) => (layer === 'magnitudes' ? heat.magnitudesAt : heat.errorsAt)[cell] as number;
  // A width belongs to a block, and not to one value.
  const placeOf = (cell: number): [row: string, column: string] =>
    layer === 'widths'
      ? [
          stretch(Math.floor(cell / heat.columns), heat.rowStep, rows),
          stretch(cell % heat.columns, heat.columnStep, columns),
        ]
      : [count(Math.floor(positionIn(cell) / columns)), count(positionIn(cell) % columns)];
  const whole = (value: number) => (Number.isInteger(value) ? count(value) : '');
  return {
    name: 'heatmap',
    title: t.titles[layer](drawn.label),
    note: [
      heat.rowStep * heat.columnStep > 1 ? t.cells(count(heat.rowStep), count(heat.columnStep)) : t.values,
      pick ? t.click : '',
    ].join(''),
    description: t.description(t.titles[layer](drawn.label), brief(largest), ...placeOf(peak)),
    inputs: [heat, layer, low, high, mark],
    config(palette) {
      const image = picture(palette, cells, heat.columns, low, high);
      const key = picture(
        palette,
        Array.from({ length: 64 }, (_, i) => 63 - i),
        1,
        0,
        63,
      );
      const paint = ({ ctx, chartArea: area }: Chart) => {
        ctx.save();
        ctx.drawImage(key, area.right + 10, area.top, 10, area.height);
        ctx.font = canvasFont(palette);
        ctx.fillStyle = palette.muted;
        ctx.fillText(brief(high, 2), area.right + 24, area.top + 9, KEY_WIDTH - 24);
        ctx.fillText(brief(low, 2), area.right + 24, area.bottom, KEY_WIDTH - 24);
        // Smoothing blurs single cells when enlarging, but without it shrinking would drop some.
        ctx.imageSmoothingEnabled = area.width < heat.columns || area.height < heat.rows;
        const [across, down] = [columns / heat.columnStep, rows / heat.rowStep];
        ctx.drawImage(image, 0, 0, across, down, area.left, area.top, area.width, area.height);
        ctx.restore();
      };
      const marks = mark === undefined ? [] : [{ x: (mark % columns) + 0.5, y: Math.floor(mark / columns) + 0.5 }];
      const ring = {
        data: marks,
        pointRadius: 7,
        pointHoverRadius: 7,
        backgroundColor: 'transparent',
        clip: false as const,
      };
      return {
        type: 'line',
        plugins: [painter],
        data: {
          datasets: [
            { ...ring, borderColor: palette.text, borderWidth: 2 },
            { ...ring, borderColor: palette.surface, borderWidth: 5 },
          ],
        },
        options: chartOptions(
          palette,
          {
            x: axis(palette, t.x, { min: 0, max: columns, grid: false, label: whole }),
            y: axis(palette, t.y, { min: 0, max: rows, grid: false, reverse: true, label: whole }),
          },
          () => '',
          {
            layout: { autoPadding: false, padding: { right: KEY_WIDTH, top: 6 } },
            interaction: { mode: 'point' },
            plugins: { tooltip: { enabled: false }, heat: { paint } } as object,
            onHover(event, _, chart) {
              const cell = cellUnder(event, chart, heat, layer);
              chart.canvas.title = cell === undefined ? '' : t.tooltip(...placeOf(cell), brief(cells[cell] as number));
              chart.canvas.style.cursor = cell !== undefined && pick ? 'crosshair' : '';
            },
            onClick(event, _, chart) {
              const cell = cellUnder(event, chart, heat, layer);
              if (cell !== undefined) pick?.(positionIn(cell), chart.canvas);
            },
          },
        ),
      };
    },
  };
}
