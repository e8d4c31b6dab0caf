// What the tensor is, and the code that repeats what the view did with it.
import { html, nothing } from 'lit';
import type { FileSource } from '../compute/protocol.js';
import { folderOf, isConverted } from '../compute/sources.js';
import type { Result } from '../compute/study-client.js';
import { copyButton, scroller } from '../controls.js';
import type { Language } from '../messages/language.js';
import { tensorMessages } from '../messages/tensor.js';
import { brief, count, percent, shapeText } from '../number-text.js';

function namesOf(source: FileSource): string[] {
  const folder = folderOf(source);
  return folder ? [folder] : source.files.map((file) => file.name);
}

export function summary(language: Language, { request: { source }, shape, stats, info, catalog }: Result) {
  const {
    summary: t,
    source: { names },
  } = tensorMessages[language];
  const named = source.kind in names && (catalog?.tensors.length ?? 0) < 2;
  const facts = [
    [t.shape, shapeText(shape)],
    ...(info && !named ? [[t.dtype, info.dtype]] : []),
    [t.count, count(stats.count)],
    ...(['min', 'max', 'mean', 'std', 'kurtosis'] as const).map((key) => [t[key], brief(stats[key])]),
    [t.zeros, percent(stats.zeros / (stats.count || 1))],
    ...(stats.nonFinite > 0 ? [[t.nonFinite, count(stats.nonFinite)]] : []),
  ];
  const view = isConverted(source) ? ' → GGUF' : '';
  const notices = catalog?.notices ?? [];
  return html`<div class="summary">
    ${source.kind === 'files' ? html`<p class="note">${namesOf(source).join(', ')}${view}</p>` : nothing}
    ${source.kind === 'url' ? html`<p class="note">${source.url}${view}</p>` : nothing}
    <h2>${named ? names[source.kind as keyof typeof names] : info?.name}</h2>
    <dl>${facts.map(([term, value]) => html`<div><dt>${term}</dt><dd>${value}</dd></div>`)}</dl>
    ${
      notices.length > 0
        ? html`<details open><summary>${t.notices(notices.length)}</summary>
          <ul class="note" lang="en">${notices.map((notice) => html`<li>${notice}</li>`)}</ul></details>`
        : nothing
    }
  </div>`;
}

function codeFor(language: Language, { request: { source, trials }, info }: Result, chosen: string): string {
  const quote = JSON.stringify;
  const paths = source.kind === 'files' ? namesOf(source) : [];
  if (source.kind === 'url') paths.push(source.url);
  const reading = info && paths.length > 0;
  const opening = `await open(${quote(paths.length > 1 ? paths : paths[0])})`;
  const converted = isConverted(source);
  return [
    'import { load } from "quantscope";',
    ...(reading ? [`import { ${converted ? 'convert, ' : ''}open } from "quantscope/models";`] : []),
    '',
    'const qs = await load();',
    ...(reading
      ? [
          `const model = ${converted ? `await convert(${opening}, "gguf")` : opening};`,
          `const x = await model.read(${quote(info.name)});`,
        ]
      : [`// ${tensorMessages[language].code.yours}`]),
    `const q = qs.quantize(x, ${quote(chosen)});`,
    `const reports = qs.compare(x, ${quote(trials.map(({ scheme }) => scheme).join(' '))});`,
  ].join('\n');
}

export function codePanel(language: Language, study: Result, chosen: string) {
  const t = tensorMessages[language].code;
  const code = codeFor(language, study, chosen);
  return html`<div class="card code">
    <div class="caption">
      <span class="title">${t.title}</span><span class="tools">${copyButton(language, t.copy, () => code)}</span>
    </div>
    ${scroller(t.title, html`<pre><code>${code}</code></pre>`)}
  </div>`;
}
