// Chart.js with the parts that the views use, and the look that all charts share.
import {
  BarController,
  BarElement,
  Chart,
  type ChartConfiguration,
  type ChartOptions,
  LinearScale,
  LineController,
  LineElement,
  LogarithmicScale,
  type Plugin,
  PointElement,
  Tooltip,
} from 'chart.js';
import annotation from 'chartjs-plugin-annotation';
import { brief } from '../number-text.js';
import type { Palette } from '../theme.js';

Chart.register(BarController, BarElement, LineController, LineElement, PointElement);
Chart.register(LinearScale, LogarithmicScale, Tooltip, annotation);

export { Chart };
export type Config = ChartConfiguration;
export type Point = { x: number; y: number };
/** A plugin whose options are functions, which Chart.js must hand over uncalled. */
export type Painter = Plugin & { descriptors: { _scriptable: false } };

export const fontOf = (palette: Palette, size = 11) => ({ family: palette.font, size });
export const canvasFont = (palette: Palette, size = 11) => `${size}px ${palette.font}`;

export interface AxisSettings {
  min?: number;
  max?: number;
  log?: boolean;
  grid?: boolean;
  reverse?: boolean;
  step?: number;
  label?: (value: number) => string;
}

/** Marks a logarithmic axis at powers of ten, and at 2 and 5 times those where it spans few. */
function roundLogTicks(scale: { min: number; max: number; ticks: { value: number }[] }): void {
  const [from, to] = [Math.floor(Math.log10(scale.min)), Math.ceil(Math.log10(scale.max))];
  const leads = scale.max / scale.min > 200 ? [1] : [1, 2, 5];
  const ticks = Array.from({ length: to - from + 1 }, (_, i) => leads.map((lead) => Number(`${lead}e${from + i}`)))
    .flat()
    .filter((value) => value >= scale.min && value <= scale.max);
  if (ticks.length > 1) scale.ticks = ticks.map((value) => ({ value }));
}

export function axis(palette: Palette, title: string, settings: AxisSettings = {}) {
  const { min, max, log, grid = true, reverse = false, step, label = (value) => brief(value, 6) } = settings;
  return {
    type: (log ? 'logarithmic' : 'linear') as 'linear',
    min,
    max,
    reverse,
    offset: false,
    afterBuildTicks: log ? roundLogTicks : undefined,
    title: { display: title !== '', text: title, color: palette.muted, font: fontOf(palette), padding: 2 },
    border: { display: !grid, color: palette.line },
    grid: { color: palette.line, drawOnChartArea: grid, drawTicks: !grid, tickLength: 4, offset: false },
    ticks: {
      color: palette.muted,
      font: fontOf(palette),
      padding: grid ? 6 : 2,
      maxRotation: 0,
      maxTicksLimit: step ? undefined : 7,
      includeBounds: false,
      stepSize: step,
      callback: (value: string | number) => label(Number(value)),
    },
  };
}

type Axis = ReturnType<typeof axis>;

/** Data is given as sorted `{ x, y }` points, so Chart.js need not parse it. */
export function chartOptions(
  palette: Palette,
  scales: { x: Axis; y: Axis },
  tooltip: (point: Point, series: string, index: number) => string,
  more: ChartOptions = {},
): ChartOptions {
  return {
    animation: false,
    maintainAspectRatio: false,
    parsing: false,
    interaction: { mode: 'nearest', intersect: false },
    scales,
    ...more,
    plugins: {
      tooltip: {
        displayColors: false,
        bodyFont: fontOf(palette, 12),
        backgroundColor: palette.text,
        bodyColor: palette.surface,
        callbacks: {
          title: () => '',
          label: (item) => tooltip(item.raw as Point, item.dataset.label ?? '', item.dataIndex),
        },
      },
      ...more.plugins,
    },
  };
}
