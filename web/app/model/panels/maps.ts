// A figure for each tensor, laid out by layer and kind.
import type { ChartEvent } from 'chart.js';
import { html, nothing } from 'lit';
import { axis, type Chart, canvasFont, chartOptions, type Painter } from '../../../views/charts/chart.js';
import { type Figure, figure } from '../../../views/charts/figure.js';
import { heatColour } from '../../../views/charts/heat.js';
import type { Language } from '../../../views/messages/language.js';
import { brief, decimals } from '../../../views/number-text.js';
import type { Palette } from '../../../views/theme.js';
import { modelMessages } from '../messages.js';
import type { Assignment, GridCell, Layout } from '../protocol.js';
import { type PanelProps, type Shown, schemeAt, sqnrAt } from './common.js';

const KEY_WIDTH = 64;
/** The few tensors that stay in 16 or 32 bits would otherwise take most of the colour scale. */
const MOST_BITS = 8.5;
const CHARACTER_WIDTH = 6.5;

/** Paints the cells directly. The matrix plugin makes an element of each, too slow for thousands that keep changing. */
const painter: Painter = {
  id: 'cells',
  descriptors: { _scriptable: false },
  beforeDatasetsDraw: (chart, _, options: { paint(chart: Chart): void }) => options.paint(chart as Chart),
};

interface Measure {
  /** Not finite where there is nothing to show. A cell shows the lowest of its tensors, or with `highest` the highest. */
  at(index: number): number;
  say(index: number): string;
  /** For the ends of the colour scale. */
  unit(value: number): string;
  /** Whether the strongest colour is the lowest value's. */
  lowIsStrong: boolean;
  highest?: true;
  /** For a click on a cell. */
  open(index: number): void;
}

type Spot = GridCell & { tensor: number; value: number };

function spotsOf(cells: readonly GridCell[], { at, highest }: Measure): Spot[] {
  const sign = highest ? -1 : 1;
  return cells.map((cell) => {
    const tensor = cell.tensors.reduce((shown, index) =>
      sign * at(index) < sign * at(shown) || Number.isNaN(at(shown)) ? index : shown,
    );
    return { ...cell, tensor, value: at(tensor) };
  });
}

function paint(chart: Chart, palette: Palette, spots: readonly Spot[], ends: number[], { unit, lowIsStrong }: Measure) {
  const { ctx, chartArea: area, scales } = chart;
  const [low = 0, high = 0] = ends;
  const colour = (share: number) => `rgb(${heatColour(palette, 0.12 + 0.8 * share).join(' ')})`;
  ctx.save();
  for (const { row, from, to, value } of spots) {
    const [left = 0, right = 0] = [from, to].map((layer) => scales.x?.getPixelForValue(layer - 0.5));
    const [top = 0, bottom = 0] = [row, row + 1].map((edge) => scales.y?.getPixelForValue(edge - 0.5));
    const share = high > low ? (value - low) / (high - low) : 0.5;
    ctx.fillStyle = Number.isFinite(value) ? colour(lowIsStrong ? 1 - share : share) : palette.line;
    const [x, y, gap] = [Math.round(left), Math.round(top), right - left >= 5 ? 1 : 0];
    ctx.fillRect(x, y, Math.max(1, Math.round(right) - x - gap), Math.round(bottom) - y - 1);
  }
  if (ends.length > 0) {
    const ramp = ctx.createLinearGradient(0, area.bottom, 0, area.top);
    for (let stop = 0; stop <= 10; stop++) ramp.addColorStop(stop / 10, colour(stop / 10));
    ctx.fillStyle = ramp;
    ctx.fillRect(area.right + 8, area.top, 8, area.height - 1);
    ctx.font = canvasFont(palette);
    ctx.fillStyle = palette.muted;
    ctx.fillText(unit(lowIsStrong ? low : high), area.right + 20, area.top + 9, KEY_WIDTH - 20);
    ctx.fillText(unit(lowIsStrong ? high : low), area.right + 20, area.bottom - 2, KEY_WIDTH - 20);
  }
  ctx.restore();
}

/** The end of a kind's name that fits, without a stump of the part before. */
function shortened(kind: string, pixels: number): string {
  const room = Math.floor(pixels / CHARACTER_WIDTH);
  return kind.length > room ? `…${kind.slice(1 - room).replace(/^[^.]{0,6}\./, '')}` : kind;
}

type Words = Pick<Figure, 'name' | 'title' | 'inputs'> & { note: string };

function toFigure(language: Language, { grid, tensors }: Layout, measure: Measure, words: Words): Figure {
  const t = modelMessages[language].maps;
  const spots = spotsOf(grid.cells, measure);
  const known = spots.filter(({ value }) => Number.isFinite(value)).sort((a, b) => a.value - b.value);
  const [lowest, highest] = [known[0], known.at(-1)];
  const ends = lowest && highest ? [lowest.value, highest.value] : [];
  const say = ({ tensor }: Spot) => `${tensors[tensor]?.name}: ${measure.say(tensor)}`;
  const spotAt = (event: ChartEvent, { scales: { x, y } }: Chart) => {
    const layer = Math.round(x?.getValueForPixel(event.x ?? -1) ?? -1);
    const row = Math.round(y?.getValueForPixel(event.y ?? -1) ?? -1);
    return spots.find((spot) => spot.row === row && spot.from <= layer && layer < spot.to);
  };
  const layers = grid.endLayer - grid.firstLayer;
  /** Cells are centred on whole numbers, which is where the marks must be. */
  const marked = (first: number, count: number, step: number) => ({
    afterBuildTicks(scale: { ticks: { value: number }[] }) {
      scale.ticks = Array.from({ length: Math.ceil(count / step) }, (_, i) => ({ value: first + i * step }));
    },
  });
  return {
    ...words,
    note: [words.note, ...(grid.omitted > 0 ? [t.omitted(grid.omitted)] : [])].join(' '),
    description: lowest && highest ? t.description(words.title, say(lowest), say(highest)) : t.empty(words.title),
    config(palette) {
      const x = axis(palette, t.layer, { min: grid.firstLayer - 0.5, max: grid.endLayer - 0.5, grid: false, step: 1 });
      const rows = { min: -0.5, max: grid.kinds.length - 0.5, reverse: true, step: 1 };
      const y = axis(palette, '', { ...rows, grid: false });
      function callback(this: { chart: Chart }, row: string | number): string {
        return shortened(grid.kinds[Number(row)] ?? '', 0.35 * this.chart.width);
      }
      const scales = {
        x: { ...x, ...marked(grid.firstLayer, layers, Math.ceil(layers / 8)) },
        y: { ...y, ...marked(0, grid.kinds.length, 1), ticks: { ...y.ticks, autoSkip: false, callback } },
      };
      const cells = { paint: (chart: Chart) => paint(chart, palette, spots, ends, measure) };
      return {
        type: 'line',
        plugins: [painter],
        data: { datasets: [] },
        options: chartOptions(palette, scales, () => '', {
          layout: { autoPadding: false, padding: { right: KEY_WIDTH } },
          plugins: { tooltip: { enabled: false }, cells } as object,
          onHover(event, _, chart) {
            const spot = spotAt(event, chart);
            Object.assign(chart.canvas, { title: spot ? say(spot) : '' }).style.cursor = spot ? 'pointer' : '';
          },
          onClick(event, _, chart) {
            const spot = spotAt(event, chart);
            if (spot) measure.open(spot.tensor);
          },
        }),
      };
    },
  };
}

export function layerMap(language: Language, layout: Layout, measure: Measure, words: Words) {
  const rows = layout.grid.kinds.length;
  if (rows === 0) return nothing;
  return html`<div class="map" .style=${`--qs-chart-height: ${Math.max(150, 50 + 19 * rows)}px`}>
    ${figure(toFigure(language, layout, measure, words), { language, saving: true })}
  </div>`;
}

export function errorMap(props: PanelProps, shown: Shown) {
  const t = modelMessages[props.language];
  const { assignment } = shown;
  const measure: Measure = {
    at: (index) => assignment.sqnrDb[index] as number,
    say: (index) => `${schemeAt(assignment, index)} ${sqnrAt(shown, index)}`,
    unit: (db) => `${shown.estimate ? '≈' : ''}${decimals(db, 0)} dB`,
    lowIsStrong: true,
    open: props.inspect,
  };
  return layerMap(props.language, props.opened, measure, {
    name: 'layers',
    title: t.maps.errors(t.subject(shown.scheme, false)),
    note: t.maps.errorsNote(shown.estimate),
    inputs: [assignment],
  });
}

export function bitsMap(props: PanelProps, assignment: Assignment) {
  const t = modelMessages[props.language].maps;
  const bitsAt = (index: number) =>
    (8 * (assignment.bytes[index] as number)) / (props.opened.tensors[index]?.values ?? 0);
  const at = (index: number) => Math.min(bitsAt(index), MOST_BITS);
  const unit = (bits: number) => t.bits(`${brief(bits, 2)}${bits === MOST_BITS ? '+' : ''}`);
  const say = (index: number) => `${schemeAt(assignment, index)}, ${t.bits(brief(bitsAt(index)))}`;
  const words = { name: 'plan', title: t.plan, note: t.planNote, inputs: [assignment] };
  return layerMap(props.language, props.opened, { at, say, unit, lowIsStrong: false, open: props.inspect }, words);
}
