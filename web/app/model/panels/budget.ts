// The size budget, the plan that it buys, and the ways to take that plan away.
import { html, nothing } from 'lit';
import { copyButton, numberField, scroller, slider } from '../../../views/controls.js';
import { brief, bytes, count, decimals, percent } from '../../../views/number-text.js';
import { modelMessages } from '../messages.js';
import type { ExportName, PlanSummary } from '../protocol.js';
import { MOST_DOWNLOADED, type Saver } from '../saver.js';
import { decibels, facts, type PanelProps, schemeLabel, warning } from './common.js';
import { csvButton, headings } from './tables.js';

const STEPS = { min: 0, max: 200, step: 1 };
const MEGABYTES = { min: 0, max: 1e9, step: 0.1 };

export const FORMAT_NAMES = { gguf: 'GGUF', safetensors: 'safetensors' };

/** The slider is logarithmic, because the small budgets are the ones that differ most. */
function budgetControls({ language, state, change }: PanelProps, planned: PlanSummary) {
  const t = modelMessages[language].plan;
  const { min, max } = planned.range;
  const budget = state.budget ?? planned.budget;
  const span = Math.log(max / min);
  const position = span > 0 ? Math.round((STEPS.max * Math.log(Math.max(budget, min) / min)) / span) : STEPS.max;
  const move = (to: number) => {
    const exact = min * Math.exp((span * to) / STEPS.max);
    // Rounding must move a budget by less than half a step, or the arrow keys would stick.
    const round = Math.round(Number(exact.toPrecision(span > 0.3 ? 4 : 15)));
    change({ budget: to === 0 ? min : to === STEPS.max ? max : round, chosen: undefined }, 'budget');
  };
  const type = (megabytes: number) => change({ budget: Math.round(megabytes * 1e6), chosen: undefined });
  return html`<div class="inline">
    <div>
      ${slider(t.budget, STEPS, Math.min(position, STEPS.max), bytes(budget), move)}
      <div class="ends note" aria-hidden="true"><span>${bytes(min)}</span><span>${bytes(max)}</span></div>
    </div>
    ${numberField(t.megabytes, MEGABYTES, budget / 1e6, type)}
  </div>`;
}

function mixTable({ language }: PanelProps, { mix }: PlanSummary) {
  const t = modelMessages[language].plan;
  const all = mix.reduce((sum, part) => sum + part.bytes, 0) || 1;
  const row = (part: PlanSummary['mix'][number]) => html`<tr>
    <th scope="row">${schemeLabel(language, part.scheme)}</th><td>${count(part.tensors)}</td><td>${bytes(part.bytes)}</td>
    <td><span class="bar"><i .style=${`width: ${(100 * part.bytes) / all}%`}></i></span
      ><span class="share">${percent(part.bytes / all)}</span></td>
  </tr>`;
  return scroller(t.mix, html`<table class="mix">${headings(t.mixColumns)}<tbody>${mix.map(row)}</tbody></table>`);
}

/** `ready` is false while what is on screen may be about to change. */
function saving({ language, opened }: PanelProps, planned: PlanSummary, saver: Saver, ready: boolean) {
  const t = modelMessages[language].save;
  const { format, command } = planned;
  const exportButton = (kind: ExportName) =>
    html`<button type="button" ?disabled=${!ready} @click=${() => saver.saveExport(opened.name, kind)}>${t.exports[kind]}</button>`;
  const limit = bytes(MOST_DOWNLOADED);
  const tooLarge = !saver.streams && planned.bytes > MOST_DOWNLOADED;
  return html`<div class="stack tight saving">
    <div class="buttons">
      <button type="button" class="primary" ?disabled=${!ready || !saver.canSave(planned.bytes)}
        @click=${() => saver.save(opened.name, format, planned.bytes)}>${t.model(FORMAT_NAMES[format], bytes(planned.bytes))}</button>
      ${exportButton('analysis.json')}${exportButton('analysis.csv')}${exportButton('plan.json')}
    </div>
    ${tooLarge ? warning(t.tooLarge(limit)) : html`<p class="note">${saver.streams ? t.streams : t.limit(limit)}</p>`}
    ${
      command
        ? html`<details class="code">
          <summary>${t.llama}</summary>
          <div class="stack tight">
            <p class="note">${t.llamaNote}</p>
            ${scroller(t.llama, html`<pre><code>${command}</code></pre>`)}
            <div class="buttons">${exportButton('tensor-types.txt')}${copyButton(language, t.copy, () => command)}</div>
          </div>
        </details>`
        : nothing
    }
  </div>`;
}

export function planCard(props: PanelProps, planned: PlanSummary, saver: Saver, ready: boolean) {
  const { language, opened } = props;
  const t = modelMessages[language].plan;
  const { range, mix } = planned;
  const rows = () => [['scheme', 'tensors', 'bytes'], ...mix.map((part) => [part.scheme, part.tensors, part.bytes])];
  return html`<div class="card plan">
    <div class="caption">
      <h3 class="title">${t.title}</h3><span class="tools">${csvButton(props, t.mix, 'mix', rows)}</span>
      <span class="note">${t.note}</span>
    </div>
    <div class="pair">
      <div class="stack tight summary">
        ${budgetControls(props, planned)}
        ${planned.budget < range.min ? warning(t.tooSmall(bytes(planned.budget), bytes(range.min), count(range.min))) : nothing}
        ${facts([
          [t.size, html`<data value=${planned.bytes} title="${count(planned.bytes)} B">${bytes(planned.bytes)}</data>`],
          [t.bits, opened.values > 0 ? decimals((8 * planned.bytes) / opened.values, 2) : '–'],
          [t.share, opened.sourceBytes > 0 ? `${brief((100 * planned.bytes) / opened.sourceBytes)}%` : '–'],
          [
            planned.weighted ? t.weighted : t.error,
            decibels(
              planned.assignment.sqnrDb.some(Number.isFinite) ? -10 * Math.log10(planned.error) : undefined,
              planned.estimate,
            ),
          ],
        ])}
        <p class="note">${t.proxy}</p>
        ${planned.notices.map((notice) => html`<p class="note" lang="en">${notice}</p>`)}
      </div>
      ${mixTable(props, planned)}
    </div>
    ${saving(props, planned, saver, ready)}
  </div>`;
}
