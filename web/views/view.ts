// What every view is. Views are plain classes, not custom elements, so they claim no global names.
import { html, nothing, render } from 'lit';
import { AsyncDirective, directive, type ElementPart } from 'lit/async-directive.js';
import type { Language } from './messages/language.js';
import { forgetPalette, probes } from './theme.js';

export interface ViewProps<State> {
  language: Language;
  state: State;
  /**
   * The view asks for a new state, and the owner gives it back through `set`. Changes in a row with the same `gesture`
   * are one step, such as the drag of a slider.
   */
  onChange(state: State, gesture?: string): void;
}

/** The gesture of a change that takes back the one before it, which failed. */
export const UNDO = 'undo';

/** Draws itself into a container, in a document or a shadow root that has styles/views.css. */
export abstract class View<Props extends { language: Language }> {
  protected props!: Props;
  readonly #container: HTMLElement;
  // A hidden view misses changes of theme, so it looks again when it gets a size.
  readonly #shown = new ResizeObserver(() => requestAnimationFrame(() => this.redraw()));
  #queued = false;
  #disposed = false;

  constructor(container: HTMLElement) {
    this.#container = container;
    this.#shown.observe(container);
  }

  set(props: Props): void {
    this.props = props;
    this.update();
    this.redraw();
  }

  /** Frees the charts and whatever the service holds. The view cannot be used again. */
  dispose(): void {
    this.#disposed = true;
    this.#shown.disconnect();
    render(nothing, this.#container);
  }

  /** Called when the props have changed: the place to ask for work. */
  protected update(): void {}

  protected abstract template(): unknown;

  /** Renders once, after the current task's other changes. */
  protected readonly redraw = (): void => {
    if (this.#queued) return;
    this.#queued = true;
    queueMicrotask(() => {
      this.#queued = false;
      if (this.#disposed || !this.props) return;
      forgetPalette();
      const lang = this.props.language === 'zh' ? 'zh-Hans' : 'en';
      render(html`<div class="qs" lang=${lang}>${probes(this.redraw)}${this.template()}</div>`, this.#container);
    });
  };
}

type AnyProps = { language: Language };
export type ViewClass<Props extends AnyProps> = new (
  container: HTMLElement,
) => { set(props: Props): void; dispose(): void };

class Mount extends AsyncDirective {
  #view?: InstanceType<ViewClass<AnyProps>>;

  render(_kind: ViewClass<AnyProps>, _props: AnyProps) {
    return nothing;
  }

  override update(part: ElementPart, [Kind, props]: Parameters<this['render']>) {
    this.#view ??= new Kind(part.element as HTMLElement);
    this.#view.set(props);
    return nothing;
  }

  override disconnected(): void {
    this.#view?.dispose();
    this.#view = undefined;
  }
}

/** `<div ${mount(SomeView, props)}>` keeps a view in that element for as long as the element is rendered. */
export const mount = directive(Mount) as <Props extends AnyProps>(kind: ViewClass<Props>, props: Props) => unknown;
