// One block, followed from each value to its bits and back.
import { html, nothing } from 'lit';
import { guard } from 'lit/directives/guard.js';
import { ref } from 'lit/directives/ref.js';
import type { Inspection } from '../../core/chart-data/profile.js';
import type { SchemeSeries } from '../charts/series.js';
import type { Study } from '../compute/protocol.js';
import { numberField } from '../controls.js';
import { common } from '../messages/common.js';
import type { Language } from '../messages/language.js';
import { tensorMessages } from '../messages/tensor.js';
import { asMatrix, brief, count, decimals, exact } from '../number-text.js';
import { saveTable } from '../save.js';
import { tableFrame } from '../table-frame.js';

export interface InspectorProps {
  language: Language;
  study: Study;
  chosen: SchemeSeries;
  /** The position that was last asked for, which the block on screen may not have reached yet. */
  focus?: number;
  saving: boolean;
  /** The name that the CSV gives the tensor. */
  tensor?: string;
  /** Without a position, it asks for the largest error. Absent where the block cannot be changed. */
  pick?(position?: number): void;
}

/** Two's complement, in the code's width. */
const bitsOf = (code: number, width: number) => (code >>> 0).toString(2).padStart(32, '0').slice(-width);

function stepsOf(block: Inspection, columns: number) {
  return Array.from(block.values, (value, i) => ({
    column: (block.first + i) % columns,
    value,
    scale: block.scales[i] as number,
    scaled: block.scaled[i] as number,
    code: block.codes[i] as number,
    bits: bitsOf(block.codes[i] as number, block.bits),
    decoded: block.decoded[i] as number,
    error: block.errors[i] as number,
  }));
}

/** Scrolls the table, and not the page, to the inspected value. */
function revealChosen(table: Element): void {
  const [frame, row] = [table.parentElement, table.querySelector<HTMLElement>('.chosen')];
  // After layout, which reading an offset any sooner would force.
  if (frame && row) requestAnimationFrame(() => frame.scrollTo({ top: row.offsetTop - frame.clientHeight / 2 }));
}

/** Scrolls the page no further than it takes to show the inspector of the view that holds this element. */
export function revealInspector(within: Element): void {
  const behavior = matchMedia('(prefers-reduced-motion: reduce)').matches ? 'auto' : 'smooth';
  within.closest('.results')?.querySelector('.inspector')?.scrollIntoView({ block: 'nearest', behavior });
}

function navigation({ language, study, focus, pick }: InspectorProps, block: Inspection) {
  if (!pick) return nothing;
  const t = tensorMessages[language].inspector;
  const { x, y } = common[language].heat;
  const { rows, columns } = asMatrix(study.shape);
  const size = rows * columns;
  const position = focus !== undefined && focus < size ? focus : block.position;
  const [row, column] = [Math.floor(position / columns), position % columns];
  return html`${numberField(y, { min: 0, max: rows - 1, step: 1 }, row, (to) => pick(to * columns + column))}
    ${numberField(x, { min: 0, max: columns - 1, step: 1 }, column, (to) => pick(row * columns + to))}
    <span class="buttons"><button type="button" class="small" aria-label=${t.previous} @click=${() => pick((block.first + size - 1) % size)}>←</button>
    <button type="button" class="small" aria-label=${t.next} @click=${() => pick((block.first + block.values.length) % size)}>→</button></span>
    <button type="button" class="small" @click=${() => pick()}>${t.worst}</button>`;
}

export function inspector(props: InspectorProps) {
  const { language, study, chosen, saving } = props;
  const block = chosen.outcome.inspection;
  if (!block) return nothing;
  const t = tensorMessages[language].inspector;
  const { columns } = asMatrix(study.shape);
  const steps = stepsOf(block, columns);
  const ownScales = block.scales.some((scale) => scale !== block.scale);
  const arrow = html`<span class="arrow" aria-hidden="true">→</span>`;
  const save = () => {
    const { scheme, report } = chosen.outcome;
    const place = [Math.floor(block.first / columns), report.fallback ?? scheme];
    const rows = steps.map((step) => [...Object.values(step), ...place]);
    saveTable([[...Object.keys(t.columns), 'row', 'scheme'], ...rows], 'block', props.tensor);
  };
  const names = (['column', 'value', 'scale', 'scaled', 'code', 'bits', 'decoded', 'error'] as const).filter(
    (name) => name !== 'scale' || ownScales,
  );
  const flow = ['scaled', 'code', 'bits', 'decoded'];
  const heading = (name: (typeof names)[number]) =>
    html`<th scope="col" class=${name === 'error' ? 'main' : nothing} data-fold=${['value', 'code', 'decoded'].includes(name) ? 'last' : nothing}>${flow.includes(name) ? arrow : nothing}${t.columns[name]}</th>`;
  return html`<div class="card inspector">
    <div class="caption">
      <span class="title">${t.title(chosen.label)}</span>
      <span class="tools">
        ${navigation(props, block)}
        ${saving ? html`<button type="button" class="small" aria-label=${t.save} @click=${save}>CSV</button>` : nothing}
      </span>
      <span class="note">${t.grid(block.bits, brief(block.scale, 6), block.zeroPoint, brief(block.offset, 6))}</span>
    </div>
    ${tableFrame(
      language,
      t.title(chosen.label),
      html`<table ${guard([block], () => ref((table) => table && queueMicrotask(() => revealChosen(table))))}>
        <thead><tr>${names.map(heading)}</tr></thead>
        <tbody>
          ${steps.map(
            (step, i) => html`<tr class=${block.first + i === block.position ? 'chosen' : ''}>
              <th scope="row">${count(step.column)}</th><td>${exact(step.value)}</td>
              ${ownScales ? html`<td>${exact(step.scale)}</td>` : nothing}
              <td>${Math.abs(step.scaled) < 1e6 ? decimals(step.scaled, 3) : brief(step.scaled, 6)}</td><td>${decimals(step.code, 0)}</td><td><code>${step.bits}</code></td>
              <td>${exact(step.decoded)}</td><td class="main">${exact(step.error)}</td>
            </tr>`,
          )}
        </tbody>
      </table>`,
    )}
  </div>`;
}
