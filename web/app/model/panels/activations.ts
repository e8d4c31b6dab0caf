// What each matrix is multiplied by, and the channels that stand out there.
import { html, nothing } from 'lit';
import { brief, count } from '../../../views/number-text.js';
import { saveBlob } from '../../../views/save.js';
import { tableFrame } from '../../../views/table-frame.js';
import { modelMessages } from '../messages.js';
import type { Observation, Prospects } from '../protocol.js';
import { duration, meter, noticeList, type PanelProps, stepFailure } from './common.js';
import { layerMap } from './maps.js';
import { headings, nameCell } from './tables.js';

const [MOST_ROWS, MOST_CHANNELS] = [8, 4];
/** One scale for all, for each token and for each channel. Only the last is unharmed by an outlier channel. */
const SCHEMES = ['int8', 'int8:axis=0', 'int8:axis=-1'] as const;
/** In English, as all notices about files are. */
const ROWS_NOTE =
  'The last two rows are not tokens, but each channel’s least and greatest value, and the figures include them. ' +
  'To run the code below, first save the inputs in the Model tab.';

function result({ language, openTensor }: PanelProps, observation: Observation) {
  const t = modelMessages[language].activations;
  const { tensors, inputs, file, tokens, sampledRows, notices } = observation;
  const open = (index: number) => {
    const tensor = inputs[index]?.name;
    const source = { kind: 'files', files: [file], note: ROWS_NOTE, tensor } as const;
    if (tensor) openTensor({ source, schemes: SCHEMES, chosen: SCHEMES[0], layer: 'magnitudes' });
  };
  const found = inputs
    .flatMap((input, index) => (input?.outliers ? { ...input.outliers, index } : []))
    .sort((a, b) => b.ratio - a.ratio);
  const times = (ratio: number) => `${ratio < 1000 ? brief(ratio, 2) : count(Number(ratio.toPrecision(2)))}×`;
  const channelsOf = ({ channels, count: all }: { channels: number[]; count: number }) =>
    channels.slice(0, MOST_CHANNELS).join(', ') + (all > MOST_CHANNELS ? ', …' : '');
  const say = (index: number) => {
    const outliers = inputs[index]?.outliers;
    return outliers ? t.cell(times(outliers.ratio), channelsOf(outliers)) : inputs[index] ? t.calm : t.noInput;
  };
  const row = (each: (typeof found)[number]) => html`<tr>
    ${nameCell(tensors[each.index]?.name ?? '', () => open(each.index))}
    <td class="main">${times(each.ratio)}</td><td>${channelsOf(each)}</td><td>${count(each.count)}</td>
  </tr>`;
  const table = html`<table class="named">${headings(t.columns, 1)}<tbody>${found.slice(0, MOST_ROWS).map(row)}</tbody></table>`;
  return html`<p class="finding">${t.found(count(found.length), count(inputs.filter(Boolean).length), count(tokens))}</p>
    ${layerMap(
      language,
      observation,
      {
        ...{ say, open, lowIsStrong: false, highest: true },
        at: (index) => Math.log(inputs[index]?.outliers?.ratio ?? Number.NaN),
        unit: (logarithm) => times(Math.exp(logarithm)),
      },
      { name: 'activations', title: t.map, note: t.mapNote, inputs: [observation] },
    )}
    ${
      found.length > 0
        ? html`<div class="card outliers">
          <div class="caption"><h3 class="title">${t.largest}</h3></div>${tableFrame(language, t.largest, table)}
        </div>`
        : nothing
    }
    <p class="note">${t.rows(sampledRows)}</p>
    <div class="buttons"><button type="button" @click=${() => saveBlob(file, file.name)}>${t.save}</button></div>
    ${noticeList(notices)}`;
}

export function activationsPanel(props: PanelProps, { seconds }: Prospects) {
  const { language, pipeline } = props;
  const t = modelMessages[language].activations;
  const { value, failure, busy } = pipeline.observing;
  const observation = pipeline.ofThisSource(value);
  const time = duration(language, pipeline.planned?.predicted === undefined ? seconds.observe : 0);
  const start = html`<div class="buttons"><button type="button" @click=${() => pipeline.observe()}>${t.measure(time)}</button></div>`;
  return html`<p class="note">${t.note}</p>
    ${busy ? meter(props, 'observe') : observation ? nothing : start}
    ${stepFailure(language, failure, t.advice)}
    ${observation ? result(props, observation) : nothing}`;
}
