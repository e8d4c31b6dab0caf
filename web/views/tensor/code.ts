// The code that repeats what the view did. It runs as it is copied.
import { html, nothing } from 'lit';
import type { SchemeSeries } from '../charts/series.js';
import type { Compute } from '../compute/client.js';
import { type DataSource, isMeasured } from '../compute/protocol.js';
import { isConverted, keyed, namesOf } from '../compute/sources.js';
import type { Result } from '../compute/study-client.js';
import { copyButton, scroller } from '../controls.js';
import type { Language } from '../messages/language.js';
import { tensorMessages } from '../messages/tensor.js';

/** Characters of data that the panel shows. */
const MOST_SHOWN = 200;
const quote = JSON.stringify;
const listOf = (shape: readonly number[]) => `[${shape.join(', ')}]`;

/** What `open` is given. `text` stands for pasted text. */
function placeOf(source: DataSource, text: string): string {
  if (source.kind === 'files') {
    const names = namesOf(source);
    return quote(names.length > 1 ? names : names[0]);
  }
  return 'url' in source ? quote(source.url) : `{ text: ${quote(text)} }`;
}

function linesForTensor({ request, info, shape }: Result, data: string): string[] {
  if (!info) {
    return [
      `const bytes = await (await fetch(${quote(data)})).arrayBuffer();`,
      `const x = { data: new Float32Array(bytes), shape: ${listOf(shape)} };`,
    ];
  }
  const { source } = keyed(request.source);
  const opening = `await open(${placeOf(source, data)})`;
  const reading = `await model.read(${quote(info.name)})`;
  return [
    `const model = ${isConverted(source) ? `await convert(${opening}, "gguf")` : opening};`,
    `const x = ${shape.length === info.shape.length ? reading : `{ ...(${reading}), shape: ${listOf(shape)} }`};`,
  ];
}

/** `data` is the pasted text, or a `data:` address of values that come from no file. */
function codeFor(language: Language, study: Result, { outcome }: SchemeSeries, data: string): string {
  const t = tensorMessages[language].code;
  const { fallback } = outcome.report;
  const measured = study.outcomes.filter(isMeasured);
  const imports = isConverted(study.request.source) ? 'convert, open' : 'open';
  return [
    'import { load } from "quantscope";',
    ...(study.info ? [`import { ${imports} } from "quantscope/models";`] : []),
    '',
    'const qs = await load();',
    ...linesForTensor(study, data),
    ...(fallback ? [`// ${t.fallback(outcome.scheme, fallback)}`] : []),
    `const q = qs.quantize(x, ${quote(fallback ?? outcome.scheme)});`,
    ...(measured.some(({ scheme }) => scheme === 'keep') ? [`// ${t.keep}`] : []),
    `const reports = qs.compare(x, ${quote(measured.map(({ scheme }) => scheme).join(' '))});`,
    'console.table(reports, ["scheme", "fallback", "bitsPerValue", "rmse", "sqnrDb"]);',
  ].join('\n');
}

async function valuesAsAddress(source: DataSource, compute: Compute): Promise<string> {
  const { value, failure } = await compute((service) => service.values(keyed(source)));
  if (failure) throw new Error(failure.message);
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(new Blob([value as Float32Array<ArrayBuffer>]));
  });
}

export function codePanel(language: Language, study: Result, chosen: SchemeSeries, compute: Compute) {
  const t = tensorMessages[language].code;
  const { source } = study.request;
  const code = (data: string) => codeFor(language, study, chosen, data);
  const text = source.kind === 'text' ? source.text : '';
  const shortened = !study.info || text.length > MOST_SHOWN;
  const whole = () => (study.info ? code(text) : valuesAsAddress(source, compute).then(code));
  const shown = code(shortened ? `${study.info ? text.slice(0, MOST_SHOWN) : 'data:'}…` : text);
  const note = shortened ? t.shortened : source.kind === 'files' && t.beside;
  return html`<div class="card code">
    <div class="caption">
      <span class="title">${t.title}</span><span class="tools">${copyButton(language, t.copy, whole)}</span>
      ${note ? html`<span class="note">${note}</span>` : nothing}
    </div>
    ${scroller(t.title, html`<pre><code>${shown}</code></pre>`)}
  </div>`;
}
