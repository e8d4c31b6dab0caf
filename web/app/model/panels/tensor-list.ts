// Every tensor of the model. Only the rows in sight are in the document, and scrolling redraws nothing else.
import { html, nothing } from 'lit';
import { live } from 'lit/directives/live.js';
import { repeat } from 'lit/directives/repeat.js';
import { valueOfEvent } from '../../../views/controls.js';
import { common } from '../../../views/messages/common.js';
import { bytes, count, shapeText } from '../../../views/number-text.js';
import { saveCsv } from '../../../views/save.js';
import { tableFrame } from '../../../views/table-frame.js';
import { View } from '../../../views/view.js';
import { modelMessages } from '../messages.js';
import { type ListedTensor, MARKS, nameFor } from '../protocol.js';
import { LIST_COLUMNS, type ListColumn } from '../state.js';
import { isEstimate, type PanelProps, schemeAt, schemeLabel, sqnrAt } from './common.js';

// These two agree with model.css.
const ROW_HEIGHT = 32;
const ROWS_IN_SIGHT = 14;
const SPARE_ROWS = 8;

const FOLDS: Partial<Record<ListColumn, string>> = { dtype: 'first', stored: 'first', scheme: 'last' };

const MOVES: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: ROWS_IN_SIGHT,
  PageUp: -ROWS_IN_SIGHT,
  End: Number.POSITIVE_INFINITY,
  Home: Number.NEGATIVE_INFINITY,
};

/** Text as its place in the alphabet, so that every column sorts as numbers. NaN is a figure that is not known. */
function sortKeys({ opened: { tensors }, shown }: PanelProps, column: ListColumn): ArrayLike<number> {
  const ranks = (texts: string[]) => {
    const order = new Map([...new Set(texts)].sort().map((text, rank) => [text, text ? rank : Number.NaN]));
    return texts.map((text) => order.get(text) as number);
  };
  if (column === 'bytes' || column === 'sqnrDb') return shown?.assignment[column] ?? [];
  if (column === 'scheme') return ranks(tensors.map((_, index) => (shown ? schemeAt(shown.assignment, index) : '')));
  if (column === 'dtype') return ranks(tensors.map(({ dtype }) => dtype));
  const key = ({ name: 'rank', values: 'values', stored: 'byteLength' } as const)[column];
  return tensors.map((tensor) => tensor[key]);
}

/** The tensors whose names hold every word of the query. Those without the sorted figure come last, either way. */
function inOrder(props: PanelProps): number[] {
  const { query, sort, descending } = props.state;
  const words = query.toLowerCase().match(/\S+/g) ?? [];
  const { tensors } = props.opened;
  const holdsAll = (name: string) => words.every((word) => name.includes(word));
  const found = [...tensors.keys()].filter((index) => holdsAll((tensors[index] as ListedTensor).name.toLowerCase()));
  if (!sort) return found;
  const keys = sortKeys(props, sort);
  const isKnown = (index: number) => !Number.isNaN(keys[index] ?? Number.NaN);
  const sign = descending ? -1 : 1;
  const known = found.filter(isKnown).sort((a, b) => sign * ((keys[a] as number) - (keys[b] as number)) || 0);
  return known.concat(found.filter((index) => !isKnown(index)));
}

export class TensorList extends View<PanelProps> {
  #order: number[] = [];
  #sortedBy: unknown[] = [];
  /** Positions in the order: of the first row in sight, and of the one that Tab stops at. */
  #top = 0;
  #active = 0;
  #scroller?: HTMLElement;

  protected override update(): void {
    const { opened, shown, state } = this.props;
    const inputs = [opened, state.query, state.sort, state.descending, state.sort && shown?.assignment];
    const changed = inputs.findIndex((input, i) => input !== this.#sortedBy[i]);
    if (changed < 0) return;
    this.#sortedBy = inputs;
    this.#order = inOrder(this.props);
    // New figures alone leave the reader where they are.
    if (changed === inputs.length - 1) return;
    this.#top = this.#active = 0;
    this.#scroller?.scrollTo({ top: 0 });
  }

  /** The table's frame scrolls, and that event does not bubble. */
  readonly #scrolled = {
    capture: true,
    handleEvent: ({ target }: Event): void => {
      if (!(target instanceof HTMLElement && target.matches('.scroller'))) return;
      this.#scroller = target;
      this.#top = Math.floor(target.scrollTop / ROW_HEIGHT);
      this.redraw();
    },
  };

  readonly #pressed = (event: KeyboardEvent): void => {
    const move = MOVES[event.key];
    const from = (event.target as Element).closest('tr')?.getAttribute('aria-rowindex');
    if (move === undefined || !from) return;
    event.preventDefault();
    const scroller = (event.currentTarget as Element).closest('.scroller') as HTMLElement;
    this.#active = Math.max(0, Math.min(this.#order.length - 1, Number(from) - 2 + move));
    this.#top = Math.max(this.#active - ROWS_IN_SIGHT + 2, Math.min(this.#top, this.#active));
    scroller.scrollTop = this.#top * ROW_HEIGHT;
    this.redraw();
    queueMicrotask(() => scroller.querySelector<HTMLElement>('tbody [tabindex="0"]')?.focus());
  };

  #notes(index: number): string {
    const { language, opened, shown } = this.props;
    const t = modelMessages[language].list;
    const kept = opened.tensors[index]?.kept;
    const marks = (['non-finite', 'outliers'] as const).filter((mark) => (shown?.marks[index] ?? 0) & MARKS[mark]);
    const notes = [shown?.pinned?.[index] && t.pinned, kept && t.reasons[kept], ...marks.map((mark) => t.marks[mark])];
    return notes.filter(Boolean).join(' · ');
  }

  #row(index: number, position: number, stop: number) {
    const { language, opened, shown, inspect } = this.props;
    const { name, shape, dtype, byteLength } = opened.tensors[index] as ListedTensor;
    const scheme = shown && schemeAt(shown.assignment, index);
    const notes = this.#notes(index);
    return html`<tr aria-rowindex=${position + 2}>
      <th scope="row">
        <button type="button" class="name" title=${name} tabindex=${position === stop ? 0 : -1}
          @click=${() => inspect(index)}><bdi>${name || '""'}</bdi></button>
      </th>
      <td data-column="values">${shapeText(shape)}</td>
      <td data-column="dtype" title=${dtype}>${dtype}</td>
      <td data-column="stored">${bytes(byteLength)}</td>
      <td data-column="scheme" class="scheme" title=${scheme || nothing}>${scheme ? schemeLabel(language, scheme) : '…'}</td>
      <td data-column="bytes">${scheme ? bytes(shown.assignment.bytes[index] as number) : '…'}</td>
      <td data-column="sqnrDb" class="main">${scheme ? sqnrAt(shown, index) : '…'}</td>
      <td data-column="notes" class="note" title=${notes || nothing}>${notes}</td>
    </tr>`;
  }

  #heading(column: ListColumn) {
    const { language, state, change } = this.props;
    const step = state.sort === column ? Number(state.descending === true) + 1 : 0;
    const next = () => change({ sort: step === 2 ? undefined : column, descending: step === 1 });
    const meaning = column === 'sqnrDb' ? common[language].columns.sqnrDb[1] : nothing;
    return html`<th scope="col" data-column=${column} class=${column === 'sqnrDb' ? 'main' : nothing}
      data-fold=${FOLDS[column] ?? nothing} aria-sort=${[nothing, 'ascending', 'descending'][step]}>
      <button type="button" title=${meaning} @click=${next}>${modelMessages[language].list.columns[column]}</button>
    </th>`;
  }

  readonly #save = (): void => {
    const { opened, shown } = this.props;
    const figure = (value?: number) => (Number.isFinite(value) ? value : null);
    const rows = this.#order.map((index) => {
      const { name, shape, dtype, byteLength, kept } = opened.tensors[index] as ListedTensor;
      const { bytes, sqnrDb } = shown?.assignment ?? {};
      const [scheme, estimate] = shown ? [schemeAt(shown.assignment, index), String(isEstimate(shown, index))] : [];
      const stored = [name, `[${shape.join(' ')}]`, dtype, byteLength, kept];
      return [...stored, scheme, figure(bytes?.[index]), figure(sqnrDb?.[index]), estimate];
    });
    const header = ['tensor', 'shape', 'dtype', 'storedBytes', 'kept', 'scheme', 'bytes', 'sqnrDb', 'estimate'];
    saveCsv([header, ...rows], nameFor(opened.name, 'tensors'));
  };

  protected template() {
    const { language, opened, shown, state, change } = this.props;
    const { list: t, subject } = modelMessages[language];
    const total = this.#order.length;
    const first = Math.min(total, Math.max(0, this.#top - SPARE_ROWS));
    const end = Math.min(total, this.#top + ROWS_IN_SIGHT + SPARE_ROWS);
    const stop = this.#active >= first && this.#active < end ? this.#active : this.#top;
    const gap = (rows: number) =>
      html`<tr class="gap" aria-hidden="true" .style=${`height: ${rows * ROW_HEIGHT}px`}></tr>`;
    const table = html`<table aria-rowcount=${total + 1}>
      <thead>
        <tr aria-rowindex="1">
          ${LIST_COLUMNS.map((column) => this.#heading(column))}<th scope="col" data-column="notes">${t.notes}</th>
        </tr>
      </thead>
      <tbody @keydown=${this.#pressed}>
        ${gap(first)}
        ${repeat(this.#order.slice(first, end), String, (index, i) => this.#row(index, first + i, stop))}
        ${gap(total - end)}
      </tbody>
    </table>`;
    return html`<div class="card listing" @scroll=${this.#scrolled}>
      <div class="caption">
        <h3 class="title">${shown ? t.titleFor(subject(shown.scheme, shown.estimate)) : t.title}</h3>
        <span class="tools">
          <input type="search" aria-label=${t.search} placeholder=${t.search} spellcheck="false" .value=${live(state.query)}
            @input=${(event: Event) => change({ query: valueOfEvent(event) }, 'query')} />
          <button type="button" class="small" aria-label=${t.save} @click=${this.#save}>CSV</button>
        </span>
        <span class="note"><span role="status">${t.found(count(total), count(opened.tensors.length))}</span> ${t.note}</span>
      </div>
      ${tableFrame(language, t.title, table)}
    </div>`;
  }
}
