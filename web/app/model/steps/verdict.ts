// How a file did beside its original: in words, in figures, by layer, and in the text itself.
import { html, nothing } from 'lit';
import { guard } from 'lit/directives/guard.js';
import type { CandidateResult, Evaluation, Piece } from '../../../run/index.js';
import { figure } from '../../../views/charts/figure.js';
import { scroller } from '../../../views/controls.js';
import type { Language } from '../../../views/messages/language.js';
import { brief, bytes, count, decimals } from '../../../views/number-text.js';
import { tableFrame } from '../../../views/table-frame.js';
import { modelMessages } from '../messages.js';
import { noticeList } from '../panels/common.js';
import { headings } from '../panels/tables.js';
import type { Checked } from '../protocol.js';
import { layerErrors } from './charts.js';
import { stepMessages } from './messages.js';

type Kind = Evaluation['kind'];

/** Where the words and the shades change, in KL or in 1 − cosine. They are rules of thumb, and the page says so. */
const BANDS: Record<Kind, readonly number[]> = { language: [0.01, 0.05, 0.2], embedding: [0.001, 0.01, 0.05] };
/** How many characters of a window's unscored start lead into the rest. */
const LEAD = 120;
const SHOWN_CHANGES = 3;

const lossOf = ({ kl, cosine = 1 }: Pick<Piece, 'kl' | 'cosine'>) => kl ?? 1 - cosine;
const bandOf = (kind: Kind, loss: number) => BANDS[kind].filter((edge) => loss >= edge).length;
const resultOf = ({ evaluation }: Checked) => evaluation.results[0] as CandidateResult;

/** Rounded down, so that only a perfect match shows as one. */
const floored = (value = 0, places = 5) => decimals(Math.floor(value * 10 ** places) / 10 ** places, places);
const share = (value = 0) => `${floored(100 * value, 1)}%`;
const quote = (token = '') => JSON.stringify(token);

function figures(language: Language, checked: Checked) {
  const t = stepMessages[language].verdict;
  const { kl = 0, klError = 0, sameTop, perplexity = 0, cosine, worstCosine } = resultOf(checked);
  const { evaluation, predicted } = checked;
  const expected = (value: string) => (predicted === undefined ? '' : t.predicted(value));
  const all =
    evaluation.kind === 'language'
      ? [
          [t.kl, `${brief(kl)} ± ${brief(klError, 2)}`, `${t.klNote} ${expected(brief(predicted ?? 0, 2))}`],
          [t.sameTop, share(sameTop), t.sameTopNote],
          [t.perplexity, `${brief(evaluation.perplexity ?? 0, 4)} → ${brief(perplexity, 4)}`, t.perplexityNote],
        ]
      : [
          [t.cosine, floored(cosine), `${t.cosineNote} ${expected(floored(1 - (predicted ?? 0)))}`],
          [t.worstCosine, floored(worstCosine), t.worstCosineNote],
        ];
  return html`<dl class="scores">
    ${all.map(([term, value, note]) => html`<div><dt>${term}</dt><dd>${value}</dd><dd class="note">${note}</dd></div>`)}
  </dl>`;
}

function shadedText(language: Language, kind: Kind, { passages = [], changes }: CandidateResult) {
  const t = stepMessages[language].text;
  const piece = ({ text, kl, cosine, top, originalTop }: Piece) => {
    if (kl === undefined && cosine === undefined) {
      const characters = [...text];
      return html`<span class="lead">${characters.length > LEAD ? '…' : ''}${characters.slice(-LEAD).join('')}</span>`;
    }
    const swap = top === undefined ? '' : ` ${t.swapped(quote(top), quote(originalTop))}`;
    const title = kl === undefined ? t.cosine(floored(cosine)) : `KL ${brief(kl, 2)}.${swap}`;
    return html`<span class="shade-${bandOf(kind, lossOf({ kl, cosine }))} ${swap && 'swapped'}" title=${title}>${text}</span>`;
  };
  const change = ({ text, kl, cosine, top, originalTop }: CandidateResult['changes'][number]) =>
    kl === undefined
      ? html`<li><q>${text}</q> ${t.cosine(floored(cosine))}</li>`
      : html`<li><q>…${text}</q> KL ${brief(kl, 2)}. ${top === originalTop ? t.kept(quote(top)) : t.swapped(quote(top), quote(originalTop))}</li>`;
  const key = (edge: number, at: number) =>
    html`<li><span class="shade-${at + 1}">${kind === 'language' ? `KL ≥ ${edge}` : `cos ≤ ${1 - edge}`}</span></li>`;
  return html`<div class="card passages">
    <div class="caption"><h3 class="title">${t.title[kind]}</h3><span class="note">${t.note[kind]}</span></div>
    ${scroller(
      t.title[kind],
      passages.map((pieces) => html`<p dir="auto">${pieces.map(piece)}</p>`),
    )}
    <ul class="legend">${BANDS[kind].map(key)}${kind === 'language' ? html`<li><span class="swapped">${t.other}</span></li>` : nothing}</ul>
    ${
      changes.length > 0
        ? html`<details><summary>${t.most}</summary><ol class="changes">${changes.slice(0, SHOWN_CHANGES).map(change)}</ol></details>`
        : nothing
    }
  </div>`;
}

export function verdict(language: Language, checked: Checked) {
  const t = stepMessages[language].verdict;
  const { kind, tokens, notices } = checked.evaluation;
  const result = resultOf(checked);
  return html`<div class="verdict stack tight">
    <p class="finding" role="status"><b>${t.bands[bandOf(kind, lossOf(result))]}</b>
      ${kind === 'language' ? t.agrees(share(result.sameTop)) : t.points(floored(result.cosine))}</p>
    ${figures(language, checked)}
    <p class="note">${t.scope(count(tokens), checked.text !== undefined)}</p>
    ${noticeList(notices)}
    <div class="pair">
      ${figure(layerErrors(language, result.layers), { language, saving: true })}
      ${guard([result, language], () => shadedText(language, kind, result))}
    </div>
  </div>`;
}

/** Several files of one model on one text, which gives each figure a scale. */
export function checksTable(language: Language, checks: readonly Checked[], current?: Checked) {
  const { checks: t, verdict: names, choose } = stepMessages[language];
  if (checks.every((checked) => checked === current)) return nothing;
  const isLanguage = checks[0]?.evaluation.kind === 'language';
  const row = (checked: Checked) => {
    const { kl = 0, sameTop, cosine, worstCosine } = resultOf(checked);
    const label = checked.label ?? modelMessages[language].formatNames[checked.format];
    const method = checked.calibrated ? choose.calibrated : choose.quick;
    const how = [label, method, checked.weighted && names.weighted, checked.pinned && names.pinned];
    return html`<tr class=${checked === current ? 'chosen' : nothing}>
      <th scope="row">${bytes(checked.bytes)} <small>${how.filter(Boolean).join(', ')}</small></th>
      <td class="main">${isLanguage ? brief(kl) : floored(cosine)}</td><td>${isLanguage ? share(sameTop) : floored(worstCosine)}</td>
    </tr>`;
  };
  const labels = [choose.size, ...(isLanguage ? ['KL', names.sameTop] : [names.cosine, names.worstCosine])];
  const rows = checks.toSorted((a, b) => a.bytes - b.bytes).map(row);
  return html`<div class="card checks">
    <div class="caption"><h3 class="title">${t}</h3></div>
    ${tableFrame(language, t, html`<table>${headings(labels, 1)}<tbody>${rows}</tbody></table>`)}
  </div>`;
}
