// What the tensor is.
import { html, nothing } from 'lit';
import type { DataSource } from '../compute/protocol.js';
import { convolutionMatrix, isConverted, namesOf } from '../compute/sources.js';
import type { Result } from '../compute/study-client.js';
import { toggle } from '../controls.js';
import type { Language } from '../messages/language.js';
import { tensorMessages } from '../messages/tensor.js';
import { brief, count, percent, shapeText } from '../number-text.js';

type Named = Pick<Result, 'info' | 'catalog'>;

/** Made-up values have no name, and nor has the one tensor of pasted text. */
export function nameOf(source: DataSource, { info, catalog }: Named): string | undefined {
  if (source.kind === 'values') return source.name;
  return source.kind === 'text' && catalog?.tensors.length === 1 ? undefined : info?.name;
}

/** A tensor's name, which breaks after its dots where it is too long for a line. */
export const breakable = (name: string) => name.split(/(?<=\.)/).map((part) => html`${part}<wbr />`);

/** The tensor's name, or else its kind. */
export function heading(language: Language, source: DataSource, tensor: Named) {
  const kinds: Partial<Record<string, string>> = tensorMessages[language].source.names;
  return html`<h2>${breakable(nameOf(source, tensor) ?? kinds[source.kind] ?? '')}</h2>`;
}

/** The reader's choice of how a convolution is taken, which the study on screen may not have reached yet. */
export interface Reshaping {
  matrix: boolean;
  change(patch: { matrix: boolean }): void;
}

export function summary(language: Language, study: Result, choice?: Reshaping) {
  const { request, shape, stats, info, catalog } = study;
  const { source } = request;
  const t = tensorMessages[language].summary;
  const facts = [
    [t.shape, shapeText(shape)],
    ...(info && source.kind !== 'text' ? [[t.dtype, info.dtype]] : []),
    [t.count, count(stats.count)],
    ...(['min', 'max', 'mean', 'std', 'kurtosis'] as const).map((key) => [t[key], brief(stats[key])]),
    [t.zeros, percent(stats.zeros / (stats.count || 1))],
    ...(stats.nonFinite > 0 ? [[t.nonFinite, count(stats.nonFinite)]] : []),
  ];
  const view = isConverted(source) ? ' → GGUF' : '';
  const notices = catalog?.notices ?? [];
  const matrix = info && convolutionMatrix(info.shape);
  return html`<div class="summary">
    ${source.kind === 'files' ? html`<p class="note">${namesOf(source).join(', ')}${view}</p>` : nothing}
    ${source.kind === 'url' ? html`<p class="note">${source.url}${view}</p>` : nothing}
    ${heading(language, source, study)}
    <dl>${facts.map(([term, value]) => html`<div><dt>${term}</dt><dd>${value}</dd></div>`)}</dl>
    ${
      matrix
        ? html`<div class="notice convolution">
          <p>${(request.matrix ? t.asMatrix : t.asStored)(shapeText(info.shape), count(shape.at(-1) ?? 0))}</p>
          ${choice ? toggle(t.matrix(shapeText(matrix)), choice.matrix, (on) => choice.change({ matrix: on })) : nothing}
        </div>`
        : nothing
    }
    ${
      notices.length > 0
        ? html`<details open><summary>${t.notices(notices.length)}</summary>
          <ul class="note" lang="en">${notices.map((notice) => html`<li>${notice}</li>`)}</ul></details>`
        : nothing
    }
  </div>`;
}
