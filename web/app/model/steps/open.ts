// Step 1: what the model is, and what it can become.
import { html, nothing } from 'lit';
import type { PlanFormat } from '../../../models/index.js';
import { segmented } from '../../../views/controls.js';
import { bytes, count } from '../../../views/number-text.js';
import { sourceMessages } from '../../tensor/messages.js';
import { modelMessages } from '../messages.js';
import { facts, noticeList, type PanelProps, warning } from '../panels/common.js';
import { AUTOMATIC } from '../state.js';
import { stepMessages } from './messages.js';

const MOST_TYPES = 6;

function outputs({ language, state, opened, change }: PanelProps) {
  const t = stepMessages[language].open;
  const { formatNames } = modelMessages[language];
  const { format, refusal } = opened;
  const choices = opened.outputs.map((name) => [name, formatNames[name]] as const);
  // Schemes and mixes belong to a format.
  const choose = (to: PlanFormat) =>
    to === format && state.format === to
      ? undefined
      : change({ format: to, ...(to !== format && { schemes: undefined, chosen: undefined, mix: undefined }) });
  const asked = state.format === AUTOMATIC ? undefined : state.format;
  const isDenied = asked !== undefined && !opened.outputs.some((name) => name === asked);
  const why = html`<span lang="en">${refusal?.message}</span>`;
  return html`<div class="output">
      <div class="field"><span aria-hidden="true">${t.format}</span>${segmented(t.format, choices, format, choose)}</div>
      <p class="note">${t.formats[format]} ${opened.converted ? t.converted : nothing}</p>
    </div>
    ${
      isDenied
        ? warning(html`${t.denied(asked, formatNames[format])} ${asked === 'gguf' ? why : nothing}`)
        : refusal && format === 'safetensors' && state.source?.kind !== 'example'
          ? html`<p class="note">${t.noGguf} ${why}</p>`
          : nothing
    }`;
}

export function openStep(props: PanelProps) {
  const { language, state, opened, pipeline } = props;
  const t = stepMessages[language].open;
  const { architecture, grid, sourceTypes: types } = opened;
  const layers = grid.cells.some(({ from, to }) => to - from < grid.endLayer) ? grid.endLayer - grid.firstLayer : 0;
  return html`<div class="summary about">
      <h2>${opened.name}</h2>
      ${state.source?.kind === 'example' ? html`<p class="note">${t.example} ${sourceMessages[language].credit}</p>` : nothing}
      ${facts([
        ...(architecture ? [[t.kinds[pipeline.prospects?.kind ?? 'unknown'], architecture] as const] : []),
        [t.values, opened.values > 0 ? count(opened.values) : '–'],
        ...(architecture && layers > 0 ? [[t.layers, count(layers)] as const] : []),
        [t.tensors, count(opened.tensors.length)],
        [t.size, bytes(opened.sourceBytes)],
        [t.types, types.slice(0, MOST_TYPES).join(', ') + (types.length > MOST_TYPES ? ', …' : '') || '–'],
      ])}
    </div>
    ${outputs(props)}
    ${opened.quantized ? warning(t.quantized) : nothing}
    ${noticeList(opened.notices)}`;
}
