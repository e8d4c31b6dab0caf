// From each position's and each window's figures to those of a candidate.
import type { Compared } from './tasks.js';
import type { CandidateResult, Change, Piece } from './types.js';
import type { Windows } from './windows.js';

const MOST_CHANGES = 5;
/** How much of the text before a position is shown. */
const SHOWN_TOKENS = 16;

/** One model's figures, over all the batches. */
export class Tally {
  /** For each layer, a sum over the windows in order, so that it does not depend on the batches. */
  readonly noise: number[];
  readonly logProbabilities: number[] = [];
  readonly divergences: number[] = [];
  readonly tops: number[] = [];
  readonly cosines: number[] = [];

  constructor(layers: number) {
    this.noise = Array(layers).fill(0);
  }

  add(batch: Compared[number]): void {
    const windows = batch.noise.length / this.noise.length;
    for (const [at, sum] of batch.noise.entries()) (this.noise[Math.floor(at / windows)] as number) += sum;
    for (const key of ['logProbabilities', 'divergences', 'tops', 'cosines'] as const) {
      for (const value of batch[key]) this[key].push(value);
    }
  }
}

const meanOf = (values: readonly number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** A ruined model's can be beyond the largest number, which JSON could not hold. */
export const perplexityOf = ({ logProbabilities }: Tally): number =>
  Math.min(Math.exp(-meanOf(logProbabilities)), Number.MAX_VALUE);

/** Between the two nearest values, as llama-perplexity takes it. */
function percentile(values: readonly number[], share: number): number {
  const sorted = Float64Array.from(values).sort();
  const place = share * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(place)] as number, sorted[Math.ceil(place)] as number];
  return below + (above - below) * (place % 1);
}

/** The places of the largest values above zero. */
const largestOf = (values: readonly number[]): number[] =>
  [...values.keys()]
    .filter((at) => (values[at] as number) > 0)
    .sort((a, b) => (values[b] as number) - (values[a] as number))
    .slice(0, MOST_CHANGES);

/** A character has at most so many bytes, and so at most so many tokens. */
const MOST_JOINED = 4;

/** The start and the end of the tokens that spell whole characters, around the one at that position. */
function charactersAt(ids: Int32Array, position: number, decode: Windows['decode']): [number, number] {
  const isCutAt = (end: number) => decode(ids.subarray(Math.max(end - MOST_JOINED, 0), end)).endsWith('\ufffd');
  let [start, end] = [position, position + 1];
  while (start > 0 && end - start < MOST_JOINED && isCutAt(start)) start--;
  while (end < ids.length && end - start < MOST_JOINED && isCutAt(end)) end++;
  return [start, end];
}

type Figures = Omit<CandidateResult, 'label' | 'bytes' | 'layers'>;

export function languageFigures(
  original: Tally,
  other: Tally,
  { windows, decode }: Windows,
  firstScored: number,
): Figures {
  const { divergences, tops } = other;
  const kl = meanOf(divergences);
  const scored = divergences.length / windows.length;
  const changeAt = (at: number): Change => {
    const [window, position] = [Math.floor(at / scored), firstScored + (at % scored)];
    const ids = windows[window] as Int32Array;
    const [start, end] = charactersAt(ids, position + 1, decode);
    const [shown] = charactersAt(ids, Math.max(start - SHOWN_TOKENS, 0), decode);
    return {
      window,
      position,
      kl: divergences[at] as number,
      text: decode(ids.subarray(shown, start)),
      next: decode(ids.subarray(start, end)),
      originalTop: decode([original.tops[at] as number]),
      top: decode([tops[at] as number]),
    };
  };
  return {
    kl,
    klError: Math.sqrt(meanOf(divergences.map((value) => (value - kl) ** 2)) / (divergences.length - 1)),
    kl99: percentile(divergences, 0.99),
    perplexity: perplexityOf(other),
    sameTop: meanOf(tops.map((top, at) => Number(top === original.tops[at]))),
    changes: largestOf(divergences).map(changeAt),
  };
}

export function embeddingFigures({ cosines }: Tally, { windows, sentences, decode }: Windows): Figures {
  const changeAt = (window: number): Change => ({
    window,
    cosine: cosines[window] as number,
    text: sentences?.[window] ?? decode(windows[window] as Int32Array),
  });
  return {
    cosine: meanOf(cosines),
    worstCosine: cosines.reduce((least, cosine) => Math.min(least, cosine)),
    changes: largestOf(cosines.map((cosine) => 1 - cosine)).map(changeAt),
  };
}

export function languagePassages(original: Tally, other: Tally, { windows, decode }: Windows, firstScored: number) {
  const scored = other.divergences.length / windows.length;
  return windows.map((ids, window): Piece[] => {
    /** Where the prediction of the token at this position is in the tallies. */
    const placeOf = (position: number) => window * scored + position - 1 - firstScored;
    const klAt = (position: number) => other.divergences[placeOf(position)] as number;
    let [start] = charactersAt(ids, firstScored + 1, decode);
    const pieces: Piece[] = [{ text: decode(ids.subarray(0, start)) }];
    for (let position = firstScored + 1; position < ids.length; start = position) {
      const [, end] = charactersAt(ids, position, decode);
      let worst = position;
      for (; position < end; position++) if (klAt(position) > klAt(worst)) worst = position;
      const [originalTop, top] = [original, other].map(({ tops }) => tops[placeOf(worst)]) as [number, number];
      pieces.push({
        text: decode(ids.subarray(start, end)),
        kl: klAt(worst),
        ...(top !== originalTop && { originalTop: decode([originalTop]), top: decode([top]) }),
      });
    }
    return pieces;
  });
}

export const embeddingPassages = ({ cosines }: Tally, { windows, sentences, decode }: Windows): Piece[][] =>
  windows.map((ids, window) => [{ text: sentences?.[window] ?? decode(ids), cosine: cosines[window] as number }]);

/** Each token counts alike. Otherwise the few with huge hidden states would be all that the figure showed. */
export const layersOf = ({ noise }: Tally, tokens: number): CandidateResult['layers'] =>
  noise.map((sum) => ({ sqnrDb: sum > 0 ? -10 * Math.log10(sum / tokens) : null }));
