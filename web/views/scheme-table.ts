// The table of schemes.
import { html, nothing } from 'lit';
import { live } from 'lit/directives/live.js';
import { repeat } from 'lit/directives/repeat.js';
import { isMeasured, type Measured, type Outcome } from './compute/protocol.js';
import type { Limits } from './compute/sources.js';
import { numberField } from './controls.js';
import { common } from './messages/common.js';
import type { Language } from './messages/language.js';
import { brief, bytes, count, decimals, exact, percent } from './number-text.js';
import { saveTable } from './save.js';
import { tableFrame } from './table-frame.js';
import { seriesClass, swatch } from './theme.js';

/** Of the imagined model, in billions of parameters. */
export const MODEL_SIZE: Limits = { min: 0.001, max: 100_000, step: 0.001 };

interface Column {
  /** What is sorted by and saved. */
  value(outcome: Measured, billions: number): number | null | undefined;
  show(value: number, outcome: Measured, slot: number): unknown;
}

const memory = (bits: number, billions: number) => (bits * billions * 1e9) / 8;

const COLUMNS = {
  bitsPerValue: { value: ({ report }) => report.bitsPerValue, show: (bits) => decimals(bits, 2) },
  levels: { value: ({ report }) => report.levels, show: (levels) => (levels < 1e6 ? count(levels) : brief(levels)) },
  scale: { value: ({ report }) => report.scale, show: (scale) => brief(scale, 4) },
  levelsUsed: {
    value: ({ report }) => report.levelsUsed,
    show: (used, { report }) =>
      html`${count(used)} <small>${100 * used < report.levels ? '<1%' : percent(used / report.levels)}</small>`,
  },
  maxError: { value: ({ report }) => report.maxError, show: exact },
  meanError: { value: ({ report }) => report.meanError, show: exact },
  rmse: { value: ({ report }) => report.rmse, show: exact },
  sqnrDb: {
    value: ({ report }) => report.sqnrDb ?? Number.POSITIVE_INFINITY,
    show: (db) => (Number.isFinite(db) ? `${decimals(db, 1)} dB` : '∞'),
  },
  clipped: { value: ({ report }) => report.clipped, show: count },
  memory: { value: ({ modelBits }, billions) => Math.round(memory(modelBits, billions)), show: bytes },
  saving: {
    value: ({ modelBits }) => 1 - modelBits / 16,
    show: (share, _, slot) =>
      html`<span class="bar ${seriesClass(slot)}"><i .style=${`width: ${Math.max(0, 100 * share)}%`}></i></span
        ><span class="share">${percent(Number(share.toFixed(3)))}</span>`,
  },
} satisfies Record<string, Column>;

export type ColumnName = keyof typeof COLUMNS;

/** Every column, with those that matter most first. */
export const COLUMN_NAMES: readonly ColumnName[] = [
  'bitsPerValue',
  'rmse',
  'sqnrDb',
  'maxError',
  'meanError',
  'clipped',
  'levels',
  'levelsUsed',
  'scale',
  'memory',
  'saving',
];

const MAIN: ColumnName = 'rmse';
/** When a column gives way in a table that is too wide. */
const FOLDS: Partial<Record<ColumnName, 'first' | 'last'>> = {
  meanError: 'first',
  clipped: 'first',
  levels: 'first',
  levelsUsed: 'first',
  scale: 'first',
  bitsPerValue: 'last',
};

export interface TableState {
  /** The scheme whose levels and details are shown. */
  chosen: string;
  billions: number;
  sort?: ColumnName;
  descending?: boolean;
}

export interface TableProps {
  language: Language;
  outcomes: readonly Outcome[];
  slots: ReadonlyMap<string, number>;
  columns: readonly ColumnName[];
  state: TableState;
  change(patch: Partial<TableState>): void;
  /** Whether there is a CSV button. */
  saving: boolean;
  /** Whether the model's size can be changed. */
  sizing: boolean;
  /** The name that the CSV gives the tensor. */
  tensor?: string;
}

const cellOf = (outcome: Outcome, name: ColumnName, billions: number) =>
  isMeasured(outcome) ? ((COLUMNS[name] as Column).value(outcome, billions) ?? undefined) : undefined;

/** Rows without the figure come last, either way. */
function inOrder({ outcomes, state: { sort, descending, billions } }: TableProps): readonly Outcome[] {
  if (!sort) return outcomes;
  return outcomes.toSorted((first, second) => {
    const [a, b] = [cellOf(first, sort, billions), cellOf(second, sort, billions)];
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    return (descending ? b - a : a - b) || 0;
  });
}

function heading({ language, state, change }: TableProps, name: ColumnName) {
  const [label, meaning] = common[language].columns[name];
  const order = state.sort === name ? (state.descending ? 'descending' : 'ascending') : undefined;
  const next = () => change({ sort: order === 'descending' ? undefined : name, descending: order === 'ascending' });
  return html`<th scope="col" class=${name === MAIN ? 'main' : nothing} data-fold=${FOLDS[name] ?? nothing} aria-sort=${order ?? nothing}>
    <button type="button" title=${meaning} @click=${next}>${label}</button>
  </th>`;
}

function row({ language, slots, columns, state, change }: TableProps, outcome: Outcome) {
  const slot = slots.get(outcome.scheme) ?? 0;
  const chosen = outcome.scheme === state.chosen;
  const choose = () => change({ chosen: outcome.scheme });
  const cell = (measured: Measured, name: ColumnName) => {
    const value = cellOf(measured, name, state.billions);
    const shown = value === undefined ? '–' : (COLUMNS[name] as Column).show(value, measured, slot);
    return html`<td class=${name === MAIN ? 'main' : nothing} data-column=${name}>${shown}</td>`;
  };
  const fallback = isMeasured(outcome) && outcome.report.fallback;
  return html`<tr data-scheme=${outcome.scheme} class=${chosen ? 'chosen' : ''}>
    <th scope="row">
      <label>
        <input type="radio" name="chosen" .checked=${live(chosen)} ?disabled=${!isMeasured(outcome)} @change=${choose} />
        ${swatch(slot)}
        <span><code>${outcome.scheme}</code>
          ${fallback ? html`<small>${common[language].table.fallback(fallback)}</small>` : nothing}</span>
      </label>
    </th>
    ${
      isMeasured(outcome)
        ? columns.map((name) => cell(outcome, name))
        : html`<td class="unfit" lang="en" colspan=${columns.length}>${outcome.report.error}</td>`
    }
  </tr>`;
}

export function schemeTable(props: TableProps) {
  const { language, columns, state, change } = props;
  const t = common[language].table;
  const outcomes = inOrder(props);
  const save = () => {
    const rows = outcomes.map((outcome) => [
      outcome.scheme,
      ...columns.map((name) => cellOf(outcome, name, state.billions)).map((n) => (Number.isFinite(n) ? n : null)),
      isMeasured(outcome) ? outcome.report.fallback : '',
      outcome.report.error,
    ]);
    saveTable([['scheme', ...columns, 'fallback', 'error'], ...rows], 'schemes', props.tensor);
  };
  // The form keeps this table's radio buttons apart from another's.
  return html`<form class="card schemes" @submit=${(event: Event) => event.preventDefault()}>
    <div class="caption">
      <span class="title">${t.title}</span>
      <span class="tools">
        ${props.sizing ? numberField(t.modelSize, MODEL_SIZE, state.billions, (billions) => change({ billions })) : nothing}
        ${props.saving ? html`<button type="button" class="small" aria-label=${t.save} @click=${save}>CSV</button>` : nothing}
      </span>
      <span class="note">${t.note(brief(state.billions, 6), bytes(memory(16, state.billions)))}</span>
    </div>
    ${tableFrame(
      language,
      t.title,
      html`<table>
        <thead><tr><th scope="col">${t.scheme}</th>${columns.map((name) => heading(props, name))}</tr></thead>
        <tbody>${repeat(
          outcomes,
          (outcome) => outcome.scheme,
          (outcome) => row(props, outcome),
        )}</tbody>
      </table>`,
    )}
    <details>
      <summary>${t.glossary}</summary>
      <dl class="glossary">
        ${columns.map((name) => common[language].columns[name]).map(([label, meaning]) => html`<div><dt>${label}</dt><dd>${meaning}</dd></div>`)}
      </dl>
    </details>
  </form>`;
}
