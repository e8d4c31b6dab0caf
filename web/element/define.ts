// The element's properties and life cycle. All that draws is in figure.ts, which loads when an element is first seen.
// It is no LitElement, because Lit would then load, and touch `document`, on import.

import { QuantscopeError } from '../core/errors.js';
import type { Compute } from '../views/compute/client.js';
import { ATTRIBUTES, type Attributes, propertyOf, toText } from './attributes.js';
import type { Figure } from './figure.js';
import hostCss from './host.css?inline';
import type { QuantScopeEvents } from './types.js';

/** An element starts this far before it scrolls into view. */
const AHEAD = '200px';

/** `lang` is a property of every element already. */
const REFLECTED = ATTRIBUTES.filter((name) => name !== 'lang');

/** The nearest `lang`, also beyond a shadow root. */
function languageAround(element: Element): string | undefined {
  const { host } = element.getRootNode() as Partial<ShadowRoot>;
  return element.closest('[lang]:not([lang=""])')?.getAttribute('lang') ?? (host && languageAround(host));
}

/** The class is made on demand, since a server has no HTMLElement to extend. */
function elementClass(compute: Compute): CustomElementConstructor {
  class QuantScope extends HTMLElement {
    static readonly observedAttributes = ATTRIBUTES;

    readonly #root = this.attachShadow({ mode: 'open' });
    readonly #sight = new IntersectionObserver(
      (entries) => entries.some((entry) => entry.isIntersecting) && this.#start(),
      { rootMargin: AHEAD },
    );
    readonly #pageLanguage = new MutationObserver(() => this.#queue());
    /** A new box for each assignment, so that an array that was changed in place is read again. */
    #data?: { value: unknown };
    /** From the start until the element is removed. */
    #run?: { figure?: Figure };
    #queued = false;

    constructor() {
      super();
      // What was set before this script ran is an own property, which would hide the accessor.
      for (const name of ['data', ...REFLECTED.map(propertyOf)].filter((key) => Object.hasOwn(this, key))) {
        const value: unknown = Reflect.get(this, name);
        Reflect.deleteProperty(this, name);
        // MkDocs Material copies `src` onto itself before the element is upgraded, and so sets it to undefined.
        if (value !== undefined) Reflect.set(this, name, value);
      }
    }

    get data(): unknown {
      return this.#data?.value;
    }

    set data(value: unknown) {
      this.#data = value === undefined || value === null ? undefined : { value };
      this.#queue();
    }

    attributeChangedCallback(_name: string, before: string | null, now: string | null): void {
      if (before !== now) this.#queue();
    }

    connectedCallback(): void {
      if (this.#run) {
        this.#queue();
        return;
      }
      // A sheet that is adopted needs no 'unsafe-inline' in the page's policy, as a <style> would.
      const sheet = new CSSStyleSheet();
      sheet.replaceSync(hostCss);
      this.#root.adoptedStyleSheets = [sheet];
      this.#root.replaceChildren(document.createElement('div'));
      this.#sight.observe(this);
    }

    disconnectedCallback(): void {
      // A move is a removal and an insertion in one task, and keeps the figure.
      queueMicrotask(() => {
        if (this.isConnected) return;
        this.#sight.disconnect();
        this.#pageLanguage.disconnect();
        this.#run?.figure?.dispose();
        this.#run = undefined;
      });
    }

    async #start(): Promise<void> {
      if (this.#run || !this.isConnected) return;
      this.#sight.disconnect();
      const run: { figure?: Figure } = {};
      this.#run = run;
      const frame = this.#root.firstElementChild as HTMLElement;
      try {
        const { Figure, styles } = await import('./figure.js');
        if (this.#run !== run) return;
        this.#root.adoptedStyleSheets = [...this.#root.adoptedStyleSheets, styles];
        run.figure = new Figure(this, frame, compute, this.#emit);
        this.#pageLanguage.observe(document.documentElement, { attributeFilter: ['lang'] });
        this.#queue();
      } catch (cause) {
        if (this.#run !== run) return;
        const message = `quantscope could not load the files that belong beside its script: ${cause}`;
        frame.setAttribute('role', 'alert');
        frame.textContent = message;
        this.#emit('quantscope-error', new QuantscopeError('NETWORK', message, { cause }));
      }
    }

    readonly #emit = <Name extends keyof QuantScopeEvents>(name: Name, detail: QuantScopeEvents[Name]['detail']) => {
      this.dispatchEvent(new CustomEvent(name, { detail, bubbles: true, composed: true }));
    };

    /** Changes that are made together are drawn together, so no half-way state fails or is fetched. */
    #queue(): void {
      if (this.#queued) return;
      this.#queued = true;
      queueMicrotask(() => {
        this.#queued = false;
        const attributes: Attributes = {};
        for (const name of ATTRIBUTES) attributes[name] = this.getAttribute(name)?.trim() || undefined;
        this.#run?.figure?.show({ ...attributes, lang: languageAround(this) }, this.#data);
      });
    }
  }

  for (const name of REFLECTED) {
    Object.defineProperty(QuantScope.prototype, propertyOf(name), {
      configurable: true,
      get(this: HTMLElement) {
        return this.getAttribute(name);
      },
      set(this: HTMLElement, value: unknown) {
        if (value === undefined || value === null) this.removeAttribute(name);
        else this.setAttribute(name, toText(value));
      },
    });
  }
  return QuantScope;
}

/** Defines <quant-scope>, unless there is no document or another copy of this script has done so. */
export function defineElement(compute: Compute): void {
  if (typeof customElements === 'undefined' || customElements.get('quant-scope')) return;
  customElements.define('quant-scope', elementClass(compute));
}
