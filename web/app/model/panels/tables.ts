// The short tables: each scheme over the whole model, and the tensors that lose most.
import { html, nothing } from 'lit';
import { live } from 'lit/directives/live.js';
import type { Total } from '../../../models/index.js';
import { common } from '../../../views/messages/common.js';
import { bytes, count, decimals, percent } from '../../../views/number-text.js';
import { type Cell, saveCsv } from '../../../views/save.js';
import { tableFrame } from '../../../views/table-frame.js';
import { modelMessages } from '../messages.js';
import { type AnalysisSummary, nameFor, type PlanSummary } from '../protocol.js';
import { NO_SIZE } from '../state.js';
import { decibels, isEstimate, type PanelProps, type Shown, schemeAt, schemeLabel, sqnrAt } from './common.js';

const WORST = 8;

/** `name` ends the file's name. */
export const csvButton = ({ language, opened }: PanelProps, title: string, name: string, rows: () => Cell[][]) =>
  html`<button type="button" class="small" aria-label=${modelMessages[language].saveCsv(title)}
    @click=${() => saveCsv(rows(), nameFor(opened.name, name))}>CSV</button>`;

/** `main` is the place of the column that always shows beside the first. */
export const headings = (labels: readonly string[], main: number) =>
  html`<thead><tr>${labels.map((label, at) => html`<th scope="col" class=${at === main ? 'main' : nothing}>${label}</th>`)}</tr></thead>`;

/** A row's heading, which opens its tensor. */
export const nameCell = (name: string, open: () => void) => html`<th scope="row">
  <button type="button" class="name" title=${name} @click=${open}><bdi>${name || '""'}</bdi></button>
</th>`;

/** The positions of the lowest few figures, lowest first. */
function lowest(figures: Float64Array): number[] {
  const found: number[] = [];
  const at = (index?: number) => figures[index ?? -1] ?? Number.POSITIVE_INFINITY;
  for (let index = 0; index < figures.length; index++) {
    if (!(at(index) < at(found[WORST - 1]))) continue;
    found.push(index);
    found.sort((a, b) => at(a) - at(b)).splice(WORST);
  }
  return found;
}

export function worstTensors(props: PanelProps, shown: Shown) {
  const { language, opened, inspect } = props;
  const { worst: t, list, subject } = modelMessages[language];
  const { assignment } = shown;
  const worst = lowest(assignment.sqnrDb).map((index) => ({ index, name: opened.tensors[index]?.name ?? '' }));
  const isMeasured = assignment.sqnrDb.some((db, index) => !Number.isNaN(db) && schemeAt(assignment, index) !== 'keep');
  const title = t.title(subject(shown.scheme, shown.estimate));
  const rows = () => [
    ['tensor', 'scheme', 'sqnrDb', 'estimate'],
    ...worst.map(({ index, name }) => [
      name,
      schemeAt(assignment, index),
      assignment.sqnrDb[index],
      `${isEstimate(shown, index)}`,
    ]),
  ];
  const row = ({ index, name }: (typeof worst)[number]) => html`<tr>
    ${nameCell(name, () => inspect(index))}
    <td class="scheme">${schemeLabel(language, schemeAt(assignment, index))}</td><td class="main">${sqnrAt(shown, index)}</td>
  </tr>`;
  return html`<div class="card worst">
    <div class="caption">
      <h3 class="title">${title}</h3><span class="tools">${csvButton(props, title, 'worst', rows)}</span>
      <span class="note">${worst.length > 0 ? t.note : isMeasured ? t.none : t.unmeasured}</span>
    </div>
    ${
      worst.length > 0
        ? tableFrame(
            language,
            title,
            html`<table class="named">${headings([list.columns.name, list.columns.scheme, 'SQNR'], 2)}<tbody>${worst.map(row)}</tbody></table>`,
          )
        : nothing
    }
  </div>`;
}

export function sharesTable(props: PanelProps, { shares }: PlanSummary) {
  const { language } = props;
  const t = modelMessages[language].shares;
  const all = shares.reduce((sum, part) => sum + part.bytes, 0) || 1;
  const rows = () => [['scheme', 'tensors', 'bytes'], ...shares.map((part) => [part.scheme, part.tensors, part.bytes])];
  const row = (part: PlanSummary['shares'][number]) => html`<tr>
    <th scope="row" class="scheme">${schemeLabel(language, part.scheme)}</th>
    <td>${count(part.tensors)}</td><td class="main">${bytes(part.bytes)}</td>
    <td><span class="bar"><i .style=${`width: ${(100 * part.bytes) / all}%`}></i></span
      ><span class="share">${percent(part.bytes / all)}</span></td>
  </tr>`;
  return html`<div class="card mix">
    <div class="caption">
      <h3 class="title">${t.title}</h3><span class="tools">${csvButton(props, t.title, 'mix', rows)}</span>
    </div>
    ${tableFrame(language, t.title, html`<table>${headings(t.columns, 2)}<tbody>${shares.map(row)}</tbody></table>`)}
  </div>`;
}

const SAVED = ['scheme', 'bytes', 'bitsPerValue', 'sqnrDb', 'rmse', 'maxError', 'fallbacks', 'unfit', 'worst'] as const;

export function totalsTable(props: PanelProps, { totals, estimate }: AnalysisSummary) {
  const { language, shown, change } = props;
  const t = modelMessages[language].totals;
  const rows = () => [
    [...SAVED, 'estimate'],
    ...totals.map((total) => [...SAVED.map((key) => total[key]), String(total.estimate === true)]),
  ];
  const row = (total: Total) => {
    const { scheme } = total;
    const chosen = scheme === shown?.scheme;
    return html`<tr data-scheme=${scheme} class=${chosen ? 'chosen' : ''}>
      <th scope="row" class="scheme">
        <label>
          <input type="radio" name="total" .checked=${live(chosen)} @change=${() => change({ ...NO_SIZE, chosen: scheme })} />
          <code>${scheme}</code>
        </label>
      </th>
      <td data-column="bytes">${bytes(total.bytes)}</td>
      <td data-column="bitsPerValue">${total.bitsPerValue > 0 ? decimals(total.bitsPerValue, 2) : '–'}</td>
      <td data-column="sqnrDb" class="main">${total.quantized > 0 ? decibels(total.sqnrDb, total.estimate) : '–'}</td>
      <td data-column="fallbacks">${count(total.fallbacks)}</td>
      <td data-column="unfit">${count(total.unfit)}</td>
    </tr>`;
  };
  const { bitsPerValue, sqnrDb } = common[language].columns;
  const columns = [t.size, [bitsPerValue[0], t.bits], sqnrDb, t.fallbacks, t.unfit];
  const labels = [common[language].table.scheme, ...columns.map(([label = '']) => label)];
  return html`<div class="card schemes totals">
    <div class="caption">
      <h3 class="title">${t.title}</h3><span class="tools">${csvButton(props, t.title, 'schemes', rows)}</span>
      <span class="note">${t.note} ${estimate ? modelMessages[language].estimates : ''}</span>
    </div>
    ${tableFrame(language, t.title, html`<table>${headings(labels, 3)}<tbody>${totals.map(row)}</tbody></table>`)}
    <details>
      <summary>${common[language].table.glossary}</summary>
      <dl class="glossary">${columns.map(([label, meaning]) => html`<div><dt>${label}</dt><dd>${meaning}</dd></div>`)}</dl>
    </details>
  </div>`;
}
