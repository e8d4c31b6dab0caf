// What the Embed button opens: both snippets for the current view, and a preview that is the real element.
import { html, nothing } from 'lit';
import { ATTRIBUTES, toText } from '../../element/attributes.js';
import { READER_CHANGE, type ViewConfig } from '../../element/config.js';
import '../quant-scope.js';
import { copyButton, dismissButton, selectField, toggle } from '../../views/controls.js';
import { ALL_LESSONS, type AnyLesson, titleOf } from '../../views/lessons/table.js';
import type { Language } from '../../views/messages/language.js';
import { PANELS, type Panel } from '../../views/tensor/state.js';
import { View } from '../../views/view.js';
import { hashOf, type PageState } from '../page-state.js';
import './dialog.css';
import { measureSteps, type Step } from './heights.js';
import { embedMessages } from './messages.js';
import {
  dataSettings,
  elementSnippet,
  frameAddress,
  frameSnippet,
  lessonSettings,
  PLACEHOLDER,
  readerSettings,
  type Settings,
  tensorSettings,
} from './snippets.js';

/** For a frame whose content cannot be measured, and which scrolls if it must. */
const USUAL_STEPS: Step[] = [{ height: 800 }];
/** Takes the place of data that only this browser has, in a preview that is measured but not shown. */
const STAND_IN: Settings = { src: undefined, tensor: undefined, inspect: undefined, generator: 'normal' };
const LOOPBACK = /^(localhost|127\.\d+\.\d+\.\d+|\[::1\])$/;

interface EmbedProps {
  language: Language;
  page: PageState;
  /** The current tensor's attributes. */
  data: Settings;
  close(): void;
}

class EmbedView extends View<EmbedProps> {
  #lesson?: AnyLesson;
  #panels: readonly Panel[] = PANELS.filter((name) => name !== 'code');
  /** What has been changed in the preview. The snippets take it over. */
  #changed: Settings = {};
  /** Known once the preview has drawn. */
  #steps?: Step[];
  #preview: 'waiting' | 'drawn' | 'failed' = 'waiting';
  readonly #element = document.createElement('quant-scope');
  readonly #measure = new ResizeObserver(() => {
    if (this.#preview === 'waiting') return;
    this.#steps = this.#preview === 'drawn' ? measureSteps(this.#element) : USUAL_STEPS;
    // Not within an observer's call, since this may resize the preview.
    requestAnimationFrame(this.redraw);
  });

  constructor(container: HTMLElement) {
    super(container);
    const settle = (outcome: 'drawn' | 'failed') => () => {
      if (this.#preview === 'drawn') return;
      this.#preview = outcome;
      // Observing anew gives one report, after the preview has rendered.
      this.#measure.disconnect();
      this.#measure.observe(this.#element);
    };
    this.#element.addEventListener('quantscope-result', settle('drawn'));
    this.#element.addEventListener('quantscope-error', settle('failed'));
    this.#element.shadowRoot?.addEventListener(READER_CHANGE, (event) => {
      this.#changed = readerSettings((event as CustomEvent<ViewConfig>).detail);
      this.redraw();
    });
  }

  protected override update(): void {
    this.#lesson ??= this.props.page.states.learn.lesson;
  }

  override dispose(): void {
    this.#measure.disconnect();
    super.dispose();
  }

  #settings(): Settings {
    const { page, data, language } = this.props;
    const content =
      page.view === 'learn'
        ? lessonSettings(page.states.learn, this.#lesson ?? 'outlier')
        : { ...data, ...tensorSettings(page.states.tensor), views: toText(this.#panels) };
    return { ...content, lang: language === 'en' ? undefined : language, theme: page.theme };
  }

  #chooser() {
    const { language, page } = this.props;
    const t = embedMessages[language];
    if (page.view === 'learn') {
      const choices = ALL_LESSONS.map((name) => [name, titleOf(language, name)] as const);
      return selectField(t.lesson, choices, this.#lesson ?? 'outlier', (lesson) => {
        this.#lesson = lesson;
        this.#changed = {};
        this.#preview = 'waiting';
        this.#steps = undefined;
        this.redraw();
      });
    }
    const flip = (panel: Panel) => (on: boolean) => {
      this.#panels = PANELS.filter((name) => (name === panel ? on : this.#panels.includes(name)));
      this.redraw();
    };
    return html`<div class="choices" role="group" aria-label=${t.show}>
      ${PANELS.map((name) => toggle(t.panels[name], this.#panels.includes(name), flip(name)))}
    </div>`;
  }

  /** There is nothing to copy until the text is known. */
  #snippet(kind: 'element' | 'frame', text?: string) {
    const { language } = this.props;
    const t = embedMessages[language];
    return html`<section data-snippet=${kind} aria-label=${t[kind]}>
      <div class="caption">
        <h3 class="title">${t[kind]} <small>${t[`${kind}Note`]}</small></h3>
        <span class="tools">${text ? copyButton(language, t.copy, () => text) : nothing}</span>
      </div>
      ${text ? html`<pre class="mono">${text}</pre>` : html`<p class="note">${t.measuring}</p>`}
      ${kind === 'element' ? html`<p class="note needs">${t.needs(location.origin)}</p>` : nothing}
    </section>`;
  }

  protected template() {
    const { language, page, close } = this.props;
    const t = embedMessages[language];
    const asked = this.#settings();
    const settings = { ...asked, ...this.#changed };
    const local = settings.src === PLACEHOLDER;
    const wholePage = page.view !== 'learn' && page.view !== 'tensor';
    const frame = wholePage
      ? frameSnippet(new URL(hashOf(page), location.href).href, USUAL_STEPS)
      : this.#steps && frameSnippet(frameAddress(settings), this.#steps);
    const subject = page.view === 'learn' ? titleOf(language, this.#lesson ?? 'outlier') : t.tensorFigure;
    const notices = [
      wholePage && t.wholePage,
      local && t.localData(PLACEHOLDER),
      LOOPBACK.test(location.hostname) && t.localSite,
    ];
    const previewed = local ? { ...asked, ...STAND_IN } : asked;
    for (const name of ATTRIBUTES) {
      if (previewed[name] === undefined) this.#element.removeAttribute(name);
      else this.#element.setAttribute(name, String(previewed[name]));
    }
    return html`<div class="stack">
      <div class="caption"><h2 id="embed-title">${t.title}</h2>${dismissButton(language, close)}</div>
      ${this.#chooser()}
      ${notices.map((text) => (text ? html`<p class="notice">${text}</p>` : nothing))}
      ${this.#snippet('element', elementSnippet(settings, t.fallback(subject)))}${this.#snippet('frame', frame)}
      ${local ? nothing : html`<h3 class="title">${t.preview} <small>${t.previewNote}</small></h3>`}
      <div class=${local || !this.#steps ? 'unseen' : ''}>${this.#element}</div>
    </div>`;
  }
}

export async function openEmbedDialog(language: Language, page: PageState): Promise<void> {
  const data = page.view === 'learn' ? {} : await dataSettings(page.states.tensor.source);
  if (document.querySelector('dialog.embed')) return;
  const dialog = document.createElement('dialog');
  dialog.className = 'qs embed';
  dialog.setAttribute('aria-labelledby', 'embed-title');
  const view = new EmbedView(dialog);
  // Back and Forward change the view that the snippets are of.
  const close = () => dialog.close();
  addEventListener('popstate', close);
  dialog.addEventListener('close', () => {
    removeEventListener('popstate', close);
    view.dispose();
    dialog.remove();
  });
  view.set({ language, page, data, close });
  document.body.append(dialog);
  // After the first render, so that the focus has somewhere to go.
  queueMicrotask(() => dialog.showModal());
}
