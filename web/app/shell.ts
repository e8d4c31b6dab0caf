// The frame around the views: navigation, language, theme, and notices about the link.

import { html, nothing, render } from 'lit';
import { guard } from 'lit/directives/guard.js';
import type { Failure, FileSource } from '../views/compute/protocol.js';
import { copyButton, dismissButton, failureBox, notLoaded } from '../views/controls.js';
import { type Language, languageOf } from '../views/messages/language.js';
import type { TensorState } from '../views/tensor/state.js';
import { mount, type ViewClass } from '../views/view.js';
import { compute } from './compute/client.js';
import { watchDrops } from './drops.js';
import { lazily } from './lazy.js';
import { shellMessages } from './messages.js';
import { hashOf, type PageState } from './page-state.js';
import { keepPreference, readPreferences } from './preferences.js';
import { Router } from './router.js';
import { TAB_NAMES, type TabName, tabOf } from './tabs/index.js';
import type { TabProps } from './tabs/types.js';

const LOGO = html`<svg viewBox="0 0 24 24" aria-hidden="true"><path d="M2 20h5v-5.3h5V9.3h5V4h5" /></svg>`;
const HALF_MOON = html`<svg viewBox="0 0 16 16" aria-hidden="true"><circle cx="8" cy="8" r="6.5" /><path d="M8 1.5a6.5 6.5 0 0 1 0 13z" /></svg>`;

const loadEmbedDialog = lazily(() => import('./embed/dialog.js'));

export class Shell {
  readonly #root: HTMLElement;
  readonly #router = new Router(() => this.#draw());
  readonly #prefersDark = matchMedia('(prefers-color-scheme: dark)');
  /** A tab that has been opened stays alive while hidden, so that its work goes on. Undefined while it loads. */
  readonly #views = new Map<TabName, ViewClass<TabProps<unknown>> | undefined>();
  /** What each tab was last given, which is not changed while it is hidden. */
  readonly #given = new Map<TabName, TabProps<unknown>>();
  /** Tabs whose code could not be fetched. */
  readonly #failed = new Set<TabName>();
  /** Read once, so that Back can undo a choice that is made on this visit. */
  readonly #preferred = readPreferences();
  #embedFailed = false;
  #dropFailure?: Failure;
  #lastDrop?: Promise<FileSource>;
  #hovering = false;

  constructor(root: HTMLElement) {
    this.#root = root;
    root.replaceChildren();
    this.#prefersDark.addEventListener('change', () => this.#draw());
    addEventListener('online', () => this.#retry());
    const hover = (over: boolean) => {
      this.#hovering = over;
      this.#draw();
    };
    watchDrops(hover, (source) => this.#drop(source));
    this.#draw();
  }

  get #page(): PageState {
    return this.#router.page;
  }

  get #language(): Language {
    return this.#page.language ?? this.#preferred.language ?? languageOf(navigator.language);
  }

  get #theme(): PageState['theme'] {
    return this.#page.theme ?? this.#preferred.theme;
  }

  #go(patch: Partial<PageState>, gesture?: string): void {
    const moved = patch.view !== undefined && patch.view !== this.#page.view;
    this.#router.go({ ...this.#page, ...patch }, gesture);
    if (moved) scrollTo(0, 0);
  }

  #withState(name: TabName, state: unknown): Pick<PageState, 'states'> {
    return { states: { ...this.#page.states, [name]: state } };
  }

  /** Listing a folder takes a while, and whatever is opened meanwhile wins. */
  async #drop(listing: Promise<FileSource>): Promise<void> {
    this.#lastDrop = listing;
    try {
      const source = await listing;
      if (listing === this.#lastDrop) this.#open(source);
    } catch (error) {
      if (listing !== this.#lastDrop) return;
      this.#dropFailure = { code: 'INVALID_ARGUMENT', message: `Cannot open the folder. ${(error as Error).message}` };
      this.#draw();
    }
  }

  #open(source: FileSource): void {
    this.#dropFailure = this.#lastDrop = undefined;
    const view = tabOf(this.#page.view).drop ? this.#page.view : 'tensor';
    this.#go({ view, ...this.#withState(view, tabOf(view).drop?.(this.#page.states[view], source)) });
  }

  readonly #openTensor = (patch: Partial<TensorState>) =>
    this.#go({
      view: 'tensor',
      ...this.#withState('tensor', { ...this.#page.states.tensor, focus: undefined, ...patch }),
    });

  async #load(name: TabName): Promise<void> {
    this.#views.set(name, undefined);
    try {
      this.#views.set(name, await lazily(tabOf(name).load)());
    } catch {
      this.#failed.add(name);
    }
    this.#draw();
  }

  /** Each tab that failed is loaded again when it is next drawn. */
  #retry(): void {
    for (const name of this.#failed) this.#views.delete(name);
    this.#failed.clear();
    this.#embedFailed = false;
    this.#draw();
  }

  async #embed(): Promise<void> {
    this.#embedFailed = false;
    try {
      const { openEmbedDialog } = await loadEmbedDialog();
      await openEmbedDialog(this.#language, this.#page);
    } catch {
      this.#embedFailed = true;
    }
    this.#draw();
  }

  #panel(name: TabName) {
    const { view, states } = this.#page;
    const Kind = this.#views.get(name);
    if (name === view) {
      this.#given.set(name, {
        language: this.#language,
        compute,
        state: states[name],
        onChange: (state, gesture) => this.#go(this.#withState(name, state), gesture),
        tensor: states.tensor,
        changeTensor: (patch) => this.#go(this.#withState('tensor', { ...this.#page.states.tensor, ...patch })),
        openTensor: this.#openTensor,
      });
    }
    const props = this.#given.get(name);
    if (!Kind || !props) return nothing;
    return html`<div data-view=${name} ?hidden=${name !== view} ${guard([props], () => mount(Kind, props))}></div>`;
  }

  #navigation() {
    const visit = (view: TabName) => (event: MouseEvent) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      if (view !== this.#page.view) this.#go({ view });
      if (this.#failed.size > 0) this.#retry();
    };
    return html`<nav aria-label=${shellMessages[this.#language].views}>
      ${TAB_NAMES.map(
        (view) =>
          html`<a href=${hashOf({ ...this.#page, view })} aria-current=${view === this.#page.view ? 'page' : nothing}
            @click=${visit(view)}>${tabOf(view).label[this.#language]}</a>`,
      )}
    </nav>`;
  }

  #actions() {
    const language = this.#language;
    const t = shellMessages[language];
    const other = language === 'en' ? 'zh' : 'en';
    const system = this.#prefersDark.matches ? 'dark' : 'light';
    const theme = (this.#theme ?? system) === 'dark' ? 'light' : 'dark';
    const switchLanguage = () => {
      keepPreference('language', other);
      this.#go({ language: other });
    };
    const switchTheme = () => {
      keepPreference('theme', theme === system ? undefined : theme);
      this.#go({ theme });
    };
    const chooser = () => this.#root.querySelector<HTMLInputElement>('#chooser') as HTMLInputElement;
    const chosen = () => {
      const files = [...(chooser().files ?? [])];
      chooser().value = '';
      if (files.length > 0) this.#open({ kind: 'files', files });
    };
    return html`<div class="actions">
        <input id="chooser" type="file" multiple hidden @change=${chosen} />
        <button type="button" class="primary" @click=${() => chooser().click()}>${t.open}</button>
        ${copyButton(language, t.copyLink, () => this.#router.link)}
        <button type="button" aria-haspopup="dialog" @click=${() => this.#embed()}>${t.embed}</button>
      </div>
      <div class="settings">
        <button type="button" lang=${other} @click=${switchLanguage}>${t.otherLanguage}</button>
        <button type="button" aria-label=${t[theme]} title=${t[theme]} @click=${switchTheme}>${HALF_MOON}</button>
      </div>`;
  }

  #notice() {
    const t = shellMessages[this.#language];
    const { version, local, damaged = [] } = this.#router.trouble ?? {};
    const lines = [version && t.version, local && t.local, damaged.length > 0 && t.damaged(damaged.join(', '))];
    if (!lines.some(Boolean)) return nothing;
    const dismiss = () => {
      this.#router.trouble = undefined;
      this.#draw();
    };
    return html`<div class="notice" role="alert">
      <p>${lines.filter(Boolean).join(' ')}</p>${dismissButton(this.#language, dismiss)}
    </div>`;
  }

  #draw(): void {
    const { view } = this.#page;
    const theme = this.#theme;
    const language = this.#language;
    const t = shellMessages[language];
    if (!this.#views.has(view)) void this.#load(view);
    const root = document.documentElement;
    const [lang, title] = [language === 'zh' ? 'zh-Hans' : 'en', `quantscope: ${t.tagline}`];
    // Setting one of these to the value that it has would still restyle the whole page.
    if (root.lang !== lang) root.lang = lang;
    if (document.title !== title) document.title = title;
    if (root.style.colorScheme !== (theme ?? '')) root.style.colorScheme = theme ?? '';
    const dismissDrop = () => {
      this.#dropFailure = undefined;
      this.#draw();
    };
    render(
      html`<header><h1>${LOGO}quantscope</h1>${this.#navigation()}${this.#actions()}</header>
        <main class="page-${view}">
          ${this.#notice()}${this.#failed.has(view) || this.#embedFailed ? notLoaded(language) : nothing}
          ${failureBox(language, this.#dropFailure, dismissDrop)}
          ${TAB_NAMES.map((name) => this.#panel(name))}
          ${this.#hovering ? html`<div class="drop"><p>${t.drop}</p></div>` : nothing}
        </main>
        <footer class="note">${t.footer}</footer>`,
      this.#root,
    );
  }
}
