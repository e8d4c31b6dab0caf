// Fits a table into its width by folding columns away, so that none is cut in half.
import { html, nothing } from 'lit';
import { AsyncDirective, directive } from 'lit/async-directive.js';
import { ref } from 'lit/directives/ref.js';
import { common } from './messages/common.js';
import type { Language } from './messages/language.js';

/** A sorted column is folded only if nothing else will do. */
function turnOf(heading: HTMLElement): number {
  if (heading.hasAttribute('aria-sort')) return 3;
  return ['first', undefined, 'last'].indexOf(heading.dataset.fold);
}

/** Folds columns, from the right within each turn, until the table fits. Gives how many that took. */
function fold(frame: HTMLElement): number {
  const [, ...headings] = frame.querySelectorAll<HTMLTableCellElement>('thead th');
  const waiting = headings.filter((th) => !th.matches('.main')).sort((a, b) => turnOf(b) - turnOf(a));
  const folded: number[] = [];
  frame.dataset.folded = '';
  while (frame.scrollWidth > frame.clientWidth && waiting.length > 0) {
    folded.push((waiting.pop() as HTMLTableCellElement).cellIndex + 1);
    frame.dataset.folded = folded.join(' ');
  }
  return folded.length;
}

class TableFrame extends AsyncDirective {
  #given!: Parameters<TableFrame['render']>;
  #frame?: HTMLElement;
  #folded = 0;
  #unfolded = false;
  // In the next frame, since a size that changes while it is being reported is an error.
  readonly #sizes = new ResizeObserver(() => requestAnimationFrame(this.#fit));

  readonly #watch = (frame?: Element): void => {
    this.#frame = frame as HTMLElement | undefined;
    this.#sizes.disconnect();
    // The table is not yet within its frame.
    requestAnimationFrame(() => {
      if (!frame || frame !== this.#frame) return;
      this.#fit();
      for (const part of [frame, ...frame.querySelectorAll('table, thead th:first-child')]) this.#sizes.observe(part);
    });
  };

  readonly #fit = (): void => {
    const frame = this.#frame;
    if (!frame?.clientWidth) return;
    const { scrollLeft } = frame;
    this.#folded = fold(frame);
    if (this.#unfolded) {
      frame.dataset.folded = '';
      frame.style.setProperty('--names', `${frame.querySelector('th')?.offsetWidth}px`);
      frame.scrollLeft = scrollLeft;
    }
    this.setValue(this.render(...this.#given));
  };

  readonly #toggle = (): void => {
    this.#unfolded = !this.#unfolded;
    this.#fit();
  };

  render(language: Language, label: string, table: unknown) {
    this.#given = [language, label, table];
    const t = common[language].table;
    // It takes the focus, so that a keyboard can scroll it.
    return html`<div class="scroller ${this.#unfolded && this.#folded > 0 ? 'unfolded' : ''}" role="group" aria-label=${label} tabindex="0" ${ref(this.#watch)}>${table}</div>
      ${
        this.#folded > 0
          ? html`<button type="button" class="small unfold" @click=${this.#toggle}>
            ${this.#unfolded ? t.fewerColumns : t.moreColumns(this.#folded)}</button>`
          : nothing
      }`;
  }
}

/**
 * A table of up to 14 columns. Its first column always shows, and so does the one whose cells have the class `main`.
 * A heading may have `data-fold="first"` or `"last"`. A button unfolds the rest, which then scroll past those two.
 */
export const tableFrame = directive(TableFrame);
