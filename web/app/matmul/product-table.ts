// Each scheme's product beside the f32 one.
import { html, nothing } from 'lit';
import type { Difference } from '../../views/compute/products.js';
import { common } from '../../views/messages/common.js';
import type { Language } from '../../views/messages/language.js';
import { brief, bytes, decimals, exact } from '../../views/number-text.js';
import { saveTable } from '../../views/save.js';
import { tableFrame } from '../../views/table-frame.js';
import { seriesClass, swatch } from '../../views/theme.js';
import { matmulMessages } from './messages.js';
import type { Products, Timing } from './service.js';

const COLUMNS = ['bytes', 'sqnrDb', 'rmse', 'maxError', 'milliseconds', 'gops', 'speedUp', 'kernel'] as const;

const MAIN = 'sqnrDb';

type Row = Timing & Partial<Difference>;

function figuresOf({ m, n, k, reference, kernels }: Products, row: Row) {
  const { milliseconds, rmse = 0, maxError = 0 } = row;
  return {
    ...{ bytes: row.bytes, sqnrDb: row.sqnrDb, rmse, maxError, milliseconds },
    gops: (2 * m * n * k) / milliseconds / 1e6,
    speedUp: reference.milliseconds / milliseconds,
    kernel: `${kernels} ${row.integer ? 'integer' : 'f32'}`,
  };
}

const duration = (milliseconds: number) =>
  milliseconds < 1 ? `${brief(1000 * milliseconds)} µs` : `${brief(milliseconds)} ms`;

export interface ProductTableProps {
  language: Language;
  result: Products;
  slots: ReadonlyMap<string, number>;
  /** The name that the CSV gives the tensor. */
  tensor?: string;
  tools: unknown;
}

export function productTable({ language, result, slots, tensor, tools }: ProductTableProps) {
  const t = matmulMessages[language].table;
  const all = [result.reference, ...result.products];
  const timed = all.filter((row) => 'milliseconds' in row);
  const fastest = Math.min(...timed.map(({ milliseconds }) => milliseconds));

  const cells = (row: Row, colour: string) => {
    const figures = figuresOf(result, row);
    const shown = {
      bytes: bytes(figures.bytes),
      sqnrDb: figures.sqnrDb === undefined ? '∞' : `${decimals(figures.sqnrDb, 1)} dB`,
      rmse: exact(figures.rmse),
      maxError: exact(figures.maxError),
      milliseconds: duration(figures.milliseconds),
      gops: brief(figures.gops),
      speedUp: html`<span class="bar ${colour}"><i .style=${`width: ${(100 * fastest) / row.milliseconds}%`}></i></span
        ><span class="share">${decimals(figures.speedUp, 1)}×</span>`,
      kernel: row.integer ? t.integer : t.decoded,
    };
    return COLUMNS.map(
      (name) => html`<td class=${name === MAIN ? 'main' : nothing} data-column=${name}>${shown[name]}</td>`,
    );
  };
  const line = (row: (typeof all)[number]) => {
    const slot = row === result.reference ? undefined : slots.get(row.scheme);
    const fallback = 'fallback' in row && row.fallback;
    return html`<tr data-scheme=${slot === undefined ? 'reference' : row.scheme}>
      <th scope="row">${slot === undefined ? t.reference : html`${swatch(slot)} <code>${row.scheme}</code>`}
        ${fallback ? html`<small>${common[language].table.fallback(fallback)}</small>` : nothing}</th>
      ${
        'milliseconds' in row
          ? cells(row, slot === undefined ? 'probe-bars' : seriesClass(slot))
          : html`<td class="unfit" lang="en" colspan=${COLUMNS.length}>${row.error}</td>`
      }
    </tr>`;
  };
  const save = () => {
    const rows = all.map((row) => {
      const figures = 'milliseconds' in row ? figuresOf(result, row) : undefined;
      const error = 'error' in row ? row.error : '';
      const fallback = 'fallback' in row ? row.fallback : '';
      return [row.scheme, result.m, result.n, result.k, ...COLUMNS.map((name) => figures?.[name]), error, fallback];
    });
    saveTable([['scheme', 'm', 'n', 'k', ...COLUMNS, 'error', 'fallback'], ...rows], 'matmul', tensor);
  };
  const heading = (name: (typeof COLUMNS)[number]) =>
    html`<th scope="col" class=${name === MAIN ? 'main' : nothing} data-fold=${name === 'speedUp' ? 'last' : nothing}
      title=${t.columns[name][1]}>${t.columns[name][0]}</th>`;
  const words = COLUMNS.map((name) => t.columns[name]);
  return html`<div class="card schemes">
    <div class="caption">
      <h3 class="title">${t.title}</h3>
      <span class="tools">
        ${tools}<button type="button" class="small" aria-label=${common[language].table.save} @click=${save}>CSV</button>
      </span>
      <span class="note">${t.note}</span>
    </div>
    ${tableFrame(
      language,
      t.title,
      html`<table>
        <thead><tr>
          <th scope="col">${t.weights}</th>${COLUMNS.map(heading)}
        </tr></thead>
        <tbody>${all.map(line)}</tbody>
      </table>`,
    )}
    <details>
      <summary>${common[language].table.glossary}</summary>
      <dl class="glossary">${words.map(([term, meaning]) => html`<div><dt>${term}</dt><dd>${meaning}</dd></div>`)}</dl>
    </details>
  </div>`;
}
