// What the Embed button opens: both snippets for the current view, and a preview that is the real element.
import { html, nothing } from 'lit';
import { ref } from 'lit/directives/ref.js';
import { ATTRIBUTES } from '../../element/attributes.js';
import '../quant-scope.js';
import { copyButton, dismissButton, selectField, toggle } from '../../views/controls.js';
import { LESSON_NAMES, type LessonName } from '../../views/lessons/definitions.js';
import type { Language } from '../../views/messages/language.js';
import { learnMessages } from '../../views/messages/learn.js';
import { PANELS, type Panel } from '../../views/tensor/state.js';
import { View } from '../../views/view.js';
import { hashOf, type PageState } from '../page-state.js';
import './dialog.css';
import { embedMessages } from './messages.js';
import {
  dataSettings,
  elementSnippet,
  frameAddress,
  frameSnippet,
  lessonSettings,
  PLACEHOLDER,
  type Settings,
  tensorSettings,
} from './snippets.js';

const USUAL_HEIGHT = 800;
/** The iframe page's margins, and a little for a column narrower than the preview. */
const SPARE_HEIGHT = 48;
const LOOPBACK = /^(localhost|127\.\d+\.\d+\.\d+|\[::1\])$/;

interface EmbedProps {
  language: Language;
  page: PageState;
  /** The current tensor's attributes. */
  data: Settings;
  close(): void;
}

class EmbedView extends View<EmbedProps> {
  #lesson: LessonName | 'outlier' = 'outlier';
  #panels: readonly Panel[] = PANELS.filter((name) => name !== 'code');
  #height = USUAL_HEIGHT;
  readonly #preview = document.createElement('quant-scope');
  readonly #measure = new ResizeObserver(() => {
    const { offsetHeight } = this.#preview;
    this.#height = offsetHeight > 0 ? Math.ceil(offsetHeight / 10) * 10 + SPARE_HEIGHT : USUAL_HEIGHT;
    this.redraw();
  });

  protected override update(): void {
    this.#measure.observe(this.#preview);
  }

  override dispose(): void {
    this.#measure.disconnect();
    super.dispose();
  }

  #settings(): Settings {
    const { page, data, language } = this.props;
    const content =
      page.view === 'learn'
        ? lessonSettings(page.states.learn, this.#lesson)
        : { ...data, ...tensorSettings(page.states.tensor, this.#panels) };
    return { ...content, lang: language === 'en' ? undefined : language, theme: page.theme };
  }

  #chooser() {
    const { language, page } = this.props;
    const t = embedMessages[language];
    if (page.view === 'learn') {
      const names = ['outlier', ...LESSON_NAMES] as const;
      const choices = names.map((name) => [name, learnMessages[language][name].title] as const);
      return selectField(t.lesson, choices, this.#lesson, (lesson) => {
        this.#lesson = lesson;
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

  #snippet(kind: 'element' | 'frame', text: string) {
    const { language } = this.props;
    const t = embedMessages[language];
    return html`<section data-snippet=${kind} aria-label=${t[kind]}>
      <div class="caption">
        <h3 class="title">${t[kind]} <small>${t[`${kind}Note`]}</small></h3>
        <span class="tools">${copyButton(language, t.copy, () => text)}</span>
      </div>
      <pre class="mono">${text}</pre>
    </section>`;
  }

  protected template() {
    const { language, page, close } = this.props;
    const t = embedMessages[language];
    const settings = this.#settings();
    const local = settings.src === PLACEHOLDER;
    const wholePage = page.view !== 'learn' && page.view !== 'tensor';
    const frame = wholePage
      ? frameSnippet(new URL(hashOf(page), location.href).href, USUAL_HEIGHT)
      : frameSnippet(frameAddress(settings), this.#height);
    const notices = [
      wholePage && t.wholePage,
      local && t.localData(PLACEHOLDER),
      LOOPBACK.test(location.hostname) && t.localSite,
    ];
    const dress = () => {
      for (const name of ATTRIBUTES) {
        if (settings[name] === undefined) this.#preview.removeAttribute(name);
        else this.#preview.setAttribute(name, String(settings[name]));
      }
    };
    return html`<div class="stack">
      <div class="caption"><h2 id="embed-title">${t.title}</h2>${dismissButton(language, close)}</div>
      ${this.#chooser()}
      ${notices.map((text) => (text ? html`<p class="notice">${text}</p>` : nothing))}
      ${this.#snippet('element', elementSnippet(settings))}${this.#snippet('frame', frame)}
      ${local ? nothing : html`<h3 class="title">${t.preview}</h3><div class="preview" ${ref(dress)}>${this.#preview}</div>`}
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
