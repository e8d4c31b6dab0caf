// A second model against the first: its weights layer by layer, and the settings that differ.
import { html, nothing } from 'lit';
import type { MetadataDiff, MetadataValue, TensorDiff } from '../../../models/index.js';
import { failureBox } from '../../../views/controls.js';
import { brief, count, decimals } from '../../../views/number-text.js';
import { tableFrame } from '../../../views/table-frame.js';
import { modelMessages } from '../messages.js';
import type { Comparison } from '../protocol.js';
import type { ModelSource } from '../state.js';
import { decibels, facts, meter, noticeList, type PanelProps, revealed } from './common.js';
import { chip, type SourceForm } from './forms.js';
import { layerMap } from './maps.js';
import { headings, nameCell } from './tables.js';

const [MOST_PAIRS, MOST_KEYS, MOST_NAMES, MOST_CHARACTERS] = [8, 40, 5, 4000];

/** Opens one of the first model's tensors, under the name that its own file gives it. */
const opener =
  ({ state: { source }, openTensor }: PanelProps) =>
  (tensor: string) =>
    source && openTensor({ source: { ...source, tensor }, matrix: false });

/** A pair that may be in another order has figures that mean nothing. */
const sqnrOf = (pair?: TensorDiff) =>
  !pair || pair.uncertain ? Number.NaN : (pair.sqnrDb ?? Number.POSITIVE_INFINITY);

function map(props: PanelProps, comparison: Comparison) {
  const t = modelMessages[props.language].compare;
  const { tensors, diff } = comparison;
  const pairs = new Map(diff.tensors.map((pair) => [pair.name, pair]));
  const nameAt = (index: number) => tensors[index]?.name ?? '';
  const say = (index: number) => {
    const pair = pairs.get(nameAt(index));
    return pair ? `${pair.dtype} → ${pair.otherDtype}, ${decibels(sqnrOf(pair), pair.estimate)}` : t.unpaired;
  };
  return layerMap(
    props.language,
    comparison,
    {
      ...{ say, at: (index) => sqnrOf(pairs.get(nameAt(index))), lowIsStrong: true },
      unit: (db) => `${diff.estimate ? '≈' : ''}${decimals(db, 0)} dB`,
      open: (index) => opener(props)(nameAt(index)),
    },
    { name: 'diff', title: t.map, note: t.mapNote, inputs: [comparison] },
  );
}

function pairsTable(props: PanelProps, { diff }: Comparison) {
  const t = modelMessages[props.language].compare;
  const isDifferent = ({ match }: TensorDiff) => Number(match === 'different');
  const worst = diff.tensors
    .filter(({ match, uncertain }) => match !== 'identical' && !uncertain)
    .sort((a, b) => isDifferent(b) - isDifferent(a) || sqnrOf(a) - sqnrOf(b) || 0)
    .slice(0, MOST_PAIRS);
  if (worst.length === 0) return nothing;
  const row = (pair: TensorDiff) => html`<tr>
    ${nameCell(pair.name, () => opener(props)(pair.name))}
    <td class="main">${pair.nonFinite?.changed ? t.nonFinite : decibels(pair.sqnrDb, pair.estimate)}</td>
    <td>${pair.dtype} → ${pair.otherDtype}</td><td>${t.matches[pair.match]}</td>
  </tr>`;
  const table = html`<table class="named">${headings(t.pairColumns, 1)}<tbody>${worst.map(row)}</tbody></table>`;
  return html`<div class="card pairs">
    <div class="caption"><h3 class="title">${t.pairs}</h3></div>${tableFrame(props.language, t.pairs, table)}
  </div>`;
}

function settings({ language }: PanelProps, { diff: { metadata, metadataCompared } }: Comparison) {
  const t = modelMessages[language].compare;
  // GGUF's settings are f32, so more digits would show only its rounding.
  const text = (value?: MetadataValue) =>
    typeof value === 'number' && !Number.isInteger(value) ? brief(value, 7) : (JSON.stringify(value) ?? t.absent);
  const side = (label: string, value?: MetadataValue) =>
    html`<dd><span class="note">${label}</span> <code>${text(value).slice(0, MOST_CHARACTERS)}</code></dd>`;
  const entry = ({ key, original, other, list }: MetadataDiff) => html`<div>
    <dt><code>${key}</code></dt>
    ${list ? html`<dd class="note">${t.list(count(list.length), count(list.otherLength), count(list.changed), list.first)}</dd>` : nothing}
    ${side(t.first, original)}${side(t.second, other)}
  </div>`;
  const listOf = (keys: MetadataDiff[]) => html`<dl class="keys">${keys.slice(0, MOST_KEYS).map(entry)}</dl>
    ${keys.length > MOST_KEYS ? html`<p class="note">${t.more(keys.length - MOST_KEYS)}</p>` : nothing}`;
  const telling = metadata.filter(({ kind }) => kind !== 'description');
  const described = metadata.filter(({ kind }) => kind === 'description');
  const compared = metadataCompared.flatMap((kind) => (kind === 'description' ? [] : t.kinds[kind]));
  return html`<div class="card stack tight differences">
    <h3 class="title">${t.settings}</h3>
    <p class="note">${compared.length > 0 ? t.compared(compared, telling.length) : t.uncompared}</p>
    ${telling.length > 0 ? listOf(telling) : nothing}
    ${described.length > 0 ? html`<details><summary>${t.described(described.length)}</summary>${listOf(described)}</details>` : nothing}
  </div>`;
}

function result(props: PanelProps, comparison: Comparison) {
  const t = modelMessages[props.language].compare;
  const { match, estimate, tensors, totals, skipped, onlyInOriginal, onlyInOther, notices } = comparison.diff;
  const leftOver = (label: string, names: readonly string[]) =>
    names.length > 0
      ? html`<p class="note">${label} (${count(names.length)}): ${names.slice(0, MOST_NAMES).join(', ')}${names.length > MOST_NAMES ? ', …' : ''}</p>`
      : nothing;
  const bits = `${decimals(totals.bits, 2)} → ${decimals(totals.otherBits, 2)}`;
  return html`<div class="summary stack tight">
      <p class="finding"><b>${t.verdicts[match]}</b> ${match === 'rounded' ? t.unseen : match === 'different' ? t.moved : nothing} ${estimate ? t.sampled : nothing}</p>
      ${facts([
        [t.paired, count(tensors.length)],
        [t.bits, totals.tensors > 0 ? bits : '–'],
        ['SQNR', totals.tensors > 0 ? decibels(totals.sqnrDb, estimate) : '–'],
      ])}
      ${leftOver(t.onlyFirst, onlyInOriginal)}${leftOver(t.onlySecond, onlyInOther)}
      ${leftOver(
        t.skipped,
        skipped.map(({ name }) => name),
      )}
      ${noticeList(notices)}
    </div>
    ${map(props, comparison)}
    ${settings(props, comparison)}${pairsTable(props, comparison)}`;
}

export function comparisonPanel(props: PanelProps, form: SourceForm) {
  const { language, state, pipeline, change } = props;
  const t = modelMessages[language].compare;
  const { comparison, comparing } = pipeline;
  const open = (other?: ModelSource) => {
    pipeline.comparing.forget();
    change({ other });
  };
  const failure = state.other && comparing.failure?.code !== 'ABORTED' ? comparing.failure : undefined;
  return html`<p class="note">${t.note}</p>
    ${form.render(language, state.other, open)}
    <ul class="chips" tabindex="-1">${comparison ? chip(comparison.name, t.remove, () => open()) : nothing}</ul>
    ${state.other && comparing.busy ? meter(props, 'compare', { stop: () => open() }) : nothing}
    ${revealed(
      failure,
      failureBox(
        language,
        failure,
        () => open(),
        (url) => open({ kind: 'url', url }),
      ),
    )}
    ${comparison ? result(props, comparison) : nothing}`;
}
