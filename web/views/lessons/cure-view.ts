import { html, nothing } from 'lit';
import { figure } from '../charts/figure.js';
import { Latest } from '../compute/latest.js';
import type { LayerOutcome } from '../compute/protocol.js';
import type { Limits } from '../compute/sources.js';
import { failureBox } from '../controls.js';
import { cureMessages } from '../messages/cures.js';
import { View } from '../view.js';
import { CURES, type CureName, type Stop } from './cures.js';
import { type LessonProps, lessonControl, lessonText } from './parts.js';

/** The cures have a binary of their own, which a `lazy` one loads when it is this near to the viewport. */
const AHEAD = '400px';

/** Every step of a slider, and `value`, which a link or an attribute may put between two. */
function valuesOf({ min, max, step }: Limits, value: number): number[] {
  const steps = Array.from({ length: Math.round((max - min) / step) + 1 }, (_, i) => min + i * step);
  return [...new Set([...steps.map((at) => Number(at.toFixed(6))), value])].sort((a, b) => a - b);
}

/** One lesson on a cure. Its control's whole range is computed at once, since one picture shows all of it. */
export class CureView extends View<LessonProps<CureName>> {
  readonly #stops = new Latest<Stop[]>(() => {
    this.#report();
    this.redraw();
  });
  readonly #sight = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      this.#sight.disconnect();
      this.#seen = true;
      this.set(this.props);
    },
    { rootMargin: AHEAD },
  );
  readonly #retry = () => this.set(this.props);
  #seen = false;
  #reported?: Stop;

  constructor(container: HTMLElement) {
    super(container);
    this.#sight.observe(container);
    addEventListener('online', this.#retry);
  }

  get #now(): Stop | undefined {
    return this.#stops.value?.find(({ value }) => value === this.props.state);
  }

  protected override update(): void {
    if (this.props.lazy && !this.#seen) return;
    if (this.#now) this.#report();
    else this.#ask();
  }

  #ask(): void {
    if (this.#stops.failure) this.#stops.forget();
    const { limits, layer, cure } = CURES[this.props.lesson];
    const values = valuesOf(limits, this.props.state);
    this.#stops.ask(values.join(), async () => {
      const trials = values.flatMap((value) => [{ ...layer(value), ...cure(value) }, layer(value)]);
      const answer = await this.props.compute((service) => service.layer(trials));
      if (answer.failure) return answer;
      const at = (index: number) => answer.value[index] as LayerOutcome;
      return { value: values.map((value, i) => ({ value, cured: at(2 * i), plain: at(2 * i + 1) })) };
    });
  }

  #report(): void {
    const [now, { failure }] = [this.#now, this.#stops];
    if (now === this.#reported && !failure) return;
    this.#reported = now;
    if (now) this.props.onSettled?.({ result: { shape: now.cured.shape, stats: now.cured.stats, outcomes: [] } });
    else if (failure) this.props.onSettled?.({ failure });
  }

  override dispose(): void {
    removeEventListener('online', this.#retry);
    this.#sight.disconnect();
    this.#stops.close();
    super.dispose();
  }

  protected template() {
    const { language, lesson, without } = this.props;
    const t = cureMessages[language][lesson];
    const [now, { value: stops = [], failure, busy }] = [this.#now, this.#stops];
    const shown = now && CURES[lesson].present({ language, stops, now });
    const saving = !without?.includes('save');
    const blank = html`<div class="card blank"></div>`;
    return html`<div class="stack" data-lesson=${lesson} aria-busy=${busy}>
      <div class="hero">
        ${without?.includes('text') ? nothing : html`<div class="words">${lessonText(this.props, t)}</div>`}
        <div class="words">
          ${lessonControl(this.props, t, CURES[lesson])}
          <p class="finding" role="status">${shown?.finding}</p>
        </div>
      </div>
      ${failureBox(language, now ? undefined : failure)}
      <div class="pair">${shown ? shown.figures.map((spec) => figure(spec, { language, saving })) : [blank, blank]}</div>
    </div>`;
  }
}
