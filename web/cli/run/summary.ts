// An evaluation as text for a terminal.
import type { CandidateResult, Evaluation } from '../../run/index.js';
import { counted, formatBytes, printable, table } from '../terminal.js';

const [SHOWN_LAYERS, SHOWN_CHANGES, SHOWN_CHARS, LINE_CHARS] = [8, 3, 48, 100];

const LANGUAGE = [
  "KL is how far the predicted probabilities of the next token are from the original's, in nats, on average: 0 means " +
    'the same predictions. ± is its standard error, and one token in 100 is above "KL 99%". KL is comparable only on ' +
    'the same text, with the same windows.',
  '"Same top" is how often both models find the same token likeliest. Perplexity is how surprised a model is by the ' +
    'text. It can fall by chance, so rank by KL.',
];
const ALONE = [
  'Perplexity is how surprised the model is by the text, and is comparable only on the same tokens. To see how much ' +
    'worse a quantized model is, name its file too, or give a scheme with -s.',
];
const EMBEDDING = [
  "The cosine is between a sentence's embedding and the original's: 1 means the same direction. It is comparable " +
    'only on the same text.',
];
const SQNR = 'SQNR is the hidden state over its error: higher is closer, and 6 dB more is half the error.';
const NOT_MEASURED = {
  language:
    "a runtime's own rounding of activations and of its KV cache, accuracy on tasks, chat, and contexts longer than",
  embedding: "a runtime's own rounding of activations, accuracy on tasks such as search, and texts longer than",
};

const paragraph = (text: string) =>
  printable(text).replace(new RegExp(`(.{1,${LINE_CHARS}}|\\S+)(?: +|$)`, 'g'), '$1\n');

/** Three significant digits, with an exponent only where the zeros would be hard to count. */
export const figure = (value = 0) => (value === 0 ? '0' : value < 1e-5 ? value.toExponential(2) : value.toPrecision(3));
const perplexityText = (value = 0) => (value < 1e6 ? value.toFixed(2) : value.toExponential(2));
/** Rounded down, so that only equal embeddings show 1, and only equal tokens 100%. */
const floored = (value = 0, decimals = 6) => (Math.floor(value * 10 ** decimals) / 10 ** decimals).toFixed(decimals);

function mainTable({ kind, results, perplexity }: Evaluation): string {
  const rows = (cells: (result: CandidateResult) => string[]) =>
    results.map((result) => [result.label, formatBytes(result.bytes), ...cells(result)]);
  if (kind === 'embedding') {
    const cosines = rows(({ cosine, worstCosine }) => [floored(cosine), floored(worstCosine)]);
    return table([['Model', 'Tensors', 'Mean cosine', 'Worst cosine'], ...cosines], [0]);
  }
  if (results.length === 0) return `Perplexity: ${perplexityText(perplexity)}\n`;
  const figures = rows(({ kl, klError, kl99, sameTop = 0, perplexity }) => [
    ...[figure(kl), `± ${figure(klError)}`, figure(kl99)],
    ...[`${floored(100 * sameTop, 1)}%`, perplexityText(perplexity)],
  ]);
  const original = ['The original', '', '', '', '', '', perplexityText(perplexity)];
  return table([['Model', 'Tensors', 'KL', '', 'KL 99%', 'Same top', 'Perplexity'], original, ...figures], [0, 3]);
}

/** Neighbours in the order of KL whose difference could be chance. */
function closeCalls({ results }: Evaluation): string {
  const ranked = results.filter(({ kl }) => kl).sort((a, b) => Number(a.kl) - Number(b.kl));
  const sentences = ranked.slice(1).flatMap((b, index) => {
    const a = ranked[index] as CandidateResult;
    const isClose = Number(b.kl) - Number(a.kl) < 2 * Math.hypot(Number(a.klError), Number(b.klError));
    return isClose ? `${a.label} and ${b.label}` : [];
  });
  if (sentences.length === 0) return '';
  return paragraph(
    `Too close to rank, since their KL differs by less than twice its standard error: ${sentences.join('; ')}. ` +
      'More --windows make the errors smaller.',
  );
}

function layerTable({ results }: Evaluation): string {
  const count = results[0]?.layers.length ?? 0;
  if (count === 0) return '';
  const length = Math.min(count, SHOWN_LAYERS);
  const shown = Array.from({ length }, (_, i) => Math.round((i * (count - 1)) / Math.max(length - 1, 1)));
  const rows = results.map(({ label, layers }) => {
    const lowest = Math.min(...layers.map(({ sqnrDb }) => sqnrDb ?? Infinity));
    const at = layers.findIndex(({ sqnrDb }) => sqnrDb === lowest);
    const cells = shown.map((layer) => layers[layer]?.sqnrDb?.toFixed(1) ?? 'exact');
    return [label, ...cells, at < 0 ? '' : `${lowest.toFixed(1)} after ${at}`];
  });
  const title = `SQNR of the hidden state, in dB${length < count ? ' (--json has every layer)' : ''}:`;
  return `${title}\n${table([['After layer', ...shown.map(String), 'Lowest'], ...rows], [0, length + 1])}`;
}

const quote = (text = '') => JSON.stringify(text);

const tokenText = (token = '') => (/^\ufffd+$/.test(token) ? 'part of a character' : quote(token));

/** `side` is the end of a long text that is kept. */
function excerpt(text: string, side: 'start' | 'end'): string {
  const chars = [...text];
  if (chars.length <= SHOWN_CHARS) return quote(text);
  return side === 'start'
    ? `${quote(chars.slice(0, SHOWN_CHARS).join(''))}...`
    : `...${quote(chars.slice(-SHOWN_CHARS).join(''))}`;
}

function changeLines({ label, changes }: CandidateResult): string {
  const lines = changes.slice(0, SHOWN_CHANGES).flatMap(({ text, cosine, kl, next, originalTop, top }) => {
    if (kl === undefined) return `  Cosine ${floored(cosine)}: ${excerpt(text, 'start')}`;
    const likeliest =
      top === originalTop
        ? `both expect ${tokenText(top)}`
        : `it expects ${tokenText(top)}, the original ${tokenText(originalTop)}`;
    return [`  KL ${figure(kl)} after ${excerpt(text, 'end')}`, `    The text has ${quote(next)}; ${likeliest}`];
  });
  if (lines.length === 0) return '';
  return [`Where ${label} changed most:`, ...lines].map((line) => `${printable(line)}\n`).join('');
}

/** The first candidate's main figures, in a sentence. */
export function evaluationInBrief({ kind, tokens, perplexity, results: [result] }: Evaluation): string {
  const figures =
    kind === 'embedding'
      ? `mean cosine ${floored(result?.cosine)}, worst ${floored(result?.worstCosine)}`
      : `KL ${figure(result?.kl)} ± ${figure(result?.klError)}, the same top token at ` +
        `${floored(100 * (result?.sameTop ?? 0), 1)}%, perplexity ${perplexityText(result?.perplexity)} against the ` +
        `original's ${perplexityText(perplexity)}`;
  return `Measured on ${counted(tokens, 'token')} of the bundled evaluation text: ${figures}.`;
}

/** `text` names the text. */
export function summarizeEvaluation(evaluation: Evaluation, text: string): string {
  const { kind, tokens, windows, context, results, notices } = evaluation;
  const extent =
    kind === 'language'
      ? `${counted(tokens, 'token')} of ${text}: the second half of ${counted(windows, 'window')} of ${context}`
      : `${counted(windows, 'sentence')} of ${text}, with ${counted(tokens, 'token')}`;
  const meanings = results.length === 0 ? ALONE : [...(kind === 'language' ? LANGUAGE : EMBEDDING), SQNR];
  const longest = kind === 'language' ? `${context} tokens` : 'a sentence';
  return [
    `${printable(`Scored ${extent}.`)}\n`,
    mainTable(evaluation),
    closeCalls(evaluation),
    layerTable(evaluation),
    ...results.map(changeLines),
    meanings.map(paragraph).join(''),
    paragraph(`Not measured: ${NOT_MEASURED[kind]} ${longest}.`),
    notices.map((notice) => `! ${printable(notice)}\n`).join(''),
  ]
    .filter(Boolean)
    .join('\n');
}
