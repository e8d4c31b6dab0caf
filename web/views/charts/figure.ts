// A chart with its title, legend, text alternative and PNG button.

import { html, nothing } from 'lit';
import { AsyncDirective, directive, type ElementPart } from 'lit/async-directive.js';
import { common } from '../messages/common.js';
import type { Language } from '../messages/language.js';
import { type Palette, paletteOf, swatch } from '../theme.js';
import { Chart, type Config } from './chart.js';
import { savePng } from './png.js';
import type { Series } from './series.js';

export interface Figure {
  /** Names the saved file, and is the element's `data-figure`. */
  name: string;
  title: string;
  /** A line under the title, on how to read the chart. */
  note?: string;
  /** What the chart shows, in words and figures, for those who cannot see it. */
  description: string;
  legend?: readonly Series[];
  /** The chart is drawn again only when one of these, the language or the theme has changed. */
  inputs: readonly unknown[];
  /** Its `type` and `plugins` are read once. */
  config(palette: Palette): Config;
}

/** Milliseconds without a change before a chart that is out of sight catches up. */
const UNSEEN_DELAY = 250;

class Draw extends AsyncDirective {
  #chart?: Chart;
  #drawn: readonly unknown[] = [];
  #next?: { figure: Figure; language: Language };
  #watcher?: IntersectionObserver;
  #inSight = true;
  #timer?: ReturnType<typeof setTimeout>;

  render(_figure: Figure, _language: Language) {
    return nothing;
  }

  override update(part: ElementPart, [figure, language]: Parameters<this['render']>) {
    const canvas = part.element as HTMLCanvasElement;
    this.#next = { figure, language };
    this.#watcher ??= this.#watch(canvas);
    clearTimeout(this.#timer);
    // Never at once: on the first render the canvas is not yet in the document, which gives its size and colours.
    if (this.#inSight) queueMicrotask(() => this.#draw(canvas));
    else this.#timer = setTimeout(() => this.#draw(canvas), UNSEEN_DELAY);
    return nothing;
  }

  #watch(canvas: HTMLCanvasElement): IntersectionObserver {
    const watcher = new IntersectionObserver((entries) => {
      this.#inSight = entries.at(-1)?.isIntersecting ?? true;
      if (this.#inSight) this.#draw(canvas);
    });
    watcher.observe(canvas);
    return watcher;
  }

  #draw(canvas: HTMLCanvasElement): void {
    const next = this.#next;
    this.#next = undefined;
    const palette = next && this.isConnected && paletteOf(canvas);
    if (!palette) return;
    const inputs = [...next.figure.inputs, next.language, JSON.stringify(palette)];
    if (inputs.length === this.#drawn.length && inputs.every((input, i) => Object.is(input, this.#drawn[i]))) return;
    this.#drawn = inputs;
    const config = next.figure.config(palette);
    if (!this.#chart) {
      this.#chart = new Chart(canvas, config);
      return;
    }
    // Chart.js keeps a dataset's elements for as long as it sees the same dataset object.
    const before = this.#chart.data.datasets;
    this.#chart.data.datasets = config.data.datasets.map((dataset, i) => Object.assign(before[i] ?? {}, dataset));
    this.#chart.data.labels = config.data.labels;
    this.#chart.options = config.options ?? {};
    this.#chart.update();
  }

  override disconnected(): void {
    this.#chart?.destroy();
    this.#watcher?.disconnect();
    this.#chart = this.#watcher = undefined;
    this.#drawn = [];
  }
}

const draw = directive(Draw);

export interface FigureSettings {
  language: Language;
  /** Whether there is a PNG button. */
  saving: boolean;
  /** Controls that belong to this chart. */
  tools?: unknown;
  /** The name that the PNG gives the tensor. */
  tensor?: string;
}

export function figure(spec: Figure, { language, saving, tools, tensor }: FigureSettings) {
  const save = (event: Event) => {
    const canvas = (event.target as Element).closest('figure')?.querySelector('canvas');
    if (canvas) savePng(canvas, spec, tensor);
  };
  return html`<figure class="card" data-figure=${spec.name}>
    <figcaption>
      <span class="title">${spec.title}</span>
      <span class="tools">
        ${tools}
        ${
          saving
            ? html`<button type="button" class="small" aria-label=${common[language].savePng(spec.title)}
              @click=${save}>PNG</button>`
            : nothing
        }
      </span>
      ${spec.note ? html`<span class="note">${spec.note}</span>` : nothing}
    </figcaption>
    <div class="plot"><canvas role="img" aria-label=${spec.description} ${draw(spec, language)}></canvas></div>
    ${
      spec.legend?.length
        ? html`<ul class="legend">${spec.legend.map(({ label, slot }) => html`<li>${swatch(slot)}${label}</li>`)}</ul>`
        : nothing
    }
  </figure>`;
}
