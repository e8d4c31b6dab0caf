// The chosen file tensor by tensor, and the reports on it.
import { html, nothing } from 'lit';
import { copyButton, scroller } from '../../../views/controls.js';
import { mount } from '../../../views/view.js';
import { modelMessages } from '../messages.js';
import type { ExportName } from '../protocol.js';
import type { Saver } from '../saver.js';
import type { PanelProps } from './common.js';
import { bitsMap, errorMap } from './maps.js';
import { sharesTable, totalsTable, worstTensors } from './tables.js';
import { TensorList } from './tensor-list.js';

function exports({ language, opened, pipeline }: PanelProps, saver: Saver) {
  const { exports: t, copy } = modelMessages[language];
  const { choice, planned } = pipeline;
  const button = (kind: ExportName) => html`<button type="button" ?disabled=${!choice}
    @click=${() => pipeline.choice && saver.saveExport(opened.name, kind, pipeline.choice)}>${t.names[kind]}</button>`;
  const command = choice && planned?.command;
  return html`<div class="stack tight">
    <div class="buttons">${button('analysis.json')}${button('analysis.csv')}${button('plan.json')}</div>
    ${
      command
        ? html`<details class="code">
          <summary>${t.llama}</summary>
          <div class="stack tight">
            <p class="note">${t.llamaNote}</p>
            ${scroller(t.llama, html`<pre><code>${command}</code></pre>`)}
            <div class="buttons">${button('tensor-types.txt')}${copyButton(language, copy, () => command)}</div>
          </div>
        </details>`
        : nothing
    }
  </div>`;
}

export function details(props: PanelProps, saver: Saver) {
  const { shown, pipeline } = props;
  const { findings, planned } = pipeline;
  return html`${findings ? totalsTable(props, findings) : nothing}
    <div class="pair">
      ${planned ? bitsMap(props, planned.assignment) : nothing}${shown ? errorMap(props, shown) : nothing}
    </div>
    <div class="pair">
      ${planned ? sharesTable(props, planned) : nothing}${shown && findings ? worstTensors(props, shown) : nothing}
    </div>
    <div ${mount(TensorList, props)}></div>
    ${exports(props, saver)}`;
}
