// What is inside a started element: the view that its attributes ask for, or else why there is none.

import { html } from 'lit';
import { QuantscopeError, toQuantscopeError } from '../core/errors.js';
import type { Compute } from '../views/compute/client.js';
import type { DataSource, Failure, Study } from '../views/compute/protocol.js';
import { failureBox } from '../views/controls.js';
import { OutlierView } from '../views/lessons/outlier-view.js';
import { lessonView } from '../views/lessons/table.js';
import { type Language, languageOf } from '../views/messages/language.js';
import css from '../views/styles/views.css?inline';
import { TensorView } from '../views/tensor/view.js';
import { mount, View } from '../views/view.js';
import { type Attributes, DATA_ATTRIBUTES } from './attributes.js';
import { READER_CHANGE, readConfig, type ViewConfig } from './config.js';
import { readSource } from './data.js';
import { followGround } from './ground.js';
import type { QuantScopeEvents } from './types.js';

export const styles = new CSSStyleSheet();
styles.replaceSync(css);

type Emit = <Name extends keyof QuantScopeEvents>(name: Name, detail: QuantScopeEvents[Name]['detail']) => void;
type Data = { value: unknown } | undefined;

const same = (a: unknown, b: unknown) => a === b || (Array.isArray(a) && Array.isArray(b) && a.join() === b.join());

/** What the reader changed stays, except where the author has changed the same thing since. */
function merged(shown: ViewConfig, before: ViewConfig, now: ViewConfig): ViewConfig {
  const lessons = [before, now].map((config) => (config.kind === 'lesson' ? config.state.lesson : config.kind));
  if (lessons[0] !== lessons[1]) return now;
  const changed = Object.entries(now.state).filter(([key, value]) => !same(value, Reflect.get(before.state, key)));
  // A position that the reader picked means nothing in other data.
  const moved = now.kind === 'tensor' && changed.some(([key]) => key === 'source');
  const focus = moved ? { focus: now.state.focus } : {};
  return { ...now, state: { ...shown.state, ...Object.fromEntries(changed), ...focus } } as ViewConfig;
}

/** The schemes that could not be applied. */
const unfitOf = ({ outcomes }: Study): Failure[] =>
  outcomes.flatMap(({ scheme, report }) =>
    report.error === undefined ? [] : [{ code: report.code, message: `${scheme}: ${report.error}` }],
  );

export class Figure extends View<{ language: Language }> {
  readonly #container: HTMLElement;
  readonly #compute: Compute;
  readonly #emit: Emit;
  readonly #alive = new AbortController();
  readonly #lookAtGround: () => void;
  /** Kept while its inputs stay, since the same source object is not computed or fetched again. */
  #source?: { inputs: unknown[]; source: DataSource };
  /** As the attributes have it, and as the reader has changed it. */
  #asked?: ViewConfig;
  #shown?: ViewConfig;
  /** Stands in place of the view, so that old figures are never taken for those of the new attributes. */
  #failure?: Failure;
  #unfit: Failure[] = [];

  constructor(host: Element, container: HTMLElement, compute: Compute, emit: Emit) {
    super(container);
    this.#container = container;
    this.#compute = compute;
    this.#emit = emit;
    this.#lookAtGround = followGround(host, container, this.#alive.signal);
  }

  override dispose(): void {
    this.#alive.abort();
    super.dispose();
  }

  show(attributes: Attributes, data: Data): void {
    this.#lookAtGround();
    this.set({ language: languageOf(attributes.lang ?? '') });
    try {
      const config = readConfig(attributes, () => this.#sourceOf(attributes, data));
      this.#shown = this.#asked && this.#shown ? merged(this.#shown, this.#asked, config) : config;
      this.#asked = config;
      this.#failure = undefined;
    } catch (error) {
      this.#failure = toQuantscopeError(error);
      this.#report(this.#failure);
    }
  }

  #sourceOf(attributes: Attributes, data: Data): DataSource {
    const inputs = [data, ...DATA_ATTRIBUTES.map((name) => attributes[name])];
    if (!this.#source?.inputs.every((input, i) => input === inputs[i])) {
      this.#source = { inputs, source: readSource(attributes, data) };
    }
    return this.#source.source;
  }

  #report({ code, message }: Failure): void {
    this.#emit('quantscope-error', new QuantscopeError(code, message));
  }

  readonly #settled = ({ result, failure }: { result?: Study; failure?: Failure }): void => {
    this.redraw();
    this.#unfit = [];
    if (failure) {
      this.#failed(failure);
    } else if (result) {
      const { shape, info, stats, outcomes } = result;
      const reports = outcomes.map(({ report }) => report);
      this.#unfit = unfitOf(result);
      // A copy, so that a listener cannot change what is drawn.
      this.#emit('quantscope-result', structuredClone({ shape, tensor: info?.name, stats, reports }));
      for (const unfit of this.#unfit) this.#report(unfit);
    }
  };

  #failed({ code, message }: Failure): void {
    const source = this.#shown?.kind === 'tensor' ? this.#shown.state.source : undefined;
    const url = source?.kind === 'url' && !message.includes(source.url) ? ` (src is ${source.url})` : '';
    const failure = { code, message: message + url };
    // Where the reader picked another tensor of the file, the view says why not and goes back to the last.
    const picked = source?.kind === 'url' && source !== this.#source?.source && code !== 'WASM_UNAVAILABLE';
    if (!picked) this.#failure = failure;
    this.#report(failure);
  }

  readonly #change = (patch: object): void => {
    if (!this.#shown || this.#failure) return;
    this.#shown = { ...this.#shown, state: { ...this.#shown.state, ...patch } } as ViewConfig;
    this.#container.dispatchEvent(new CustomEvent(READER_CHANGE, { detail: this.#shown, bubbles: true }));
    this.redraw();
  };

  protected template() {
    const { language } = this.props;
    const config = this.#shown;
    if (this.#failure || !config) return failureBox(language, this.#failure);
    const shared = { language, compute: this.#compute, onChange: this.#change, onSettled: this.#settled };
    const { controls } = config;
    if (config.kind === 'tensor') {
      const { state, panels } = config;
      const props = { ...shared, state, panels, controls: controls.filter((name) => name !== 'text') };
      // The table says why a scheme is unfit, in that scheme's row.
      const unfit = (panels.includes('table') ? [] : this.#unfit).map(({ message }) =>
        // The advice for a scheme's own code points to the page's picker.
        failureBox(language, { code: 'INVALID_ARGUMENT', message }),
      );
      return html`<div class="stack">${unfit}<div ${mount(TensorView, props)}></div></div>`;
    }
    const has = {
      text: controls.includes('text'),
      control: controls.includes('options') || (config.kind === 'outlier' && controls.includes('outlier')),
      save: controls.includes('save'),
    };
    const without = (['text', 'control', 'save'] as const).filter((part) => !has[part]);
    if (config.kind === 'outlier') {
      const { state } = config;
      return html`<div ${mount(OutlierView, { ...shared, without, state, schemes: state.schemes })}></div>`;
    }
    const { lesson, setting: state } = config.state;
    const onChange = (setting: number) => this.#change({ setting });
    return lessonView({ ...shared, without, lesson, state, onChange });
  }
}
