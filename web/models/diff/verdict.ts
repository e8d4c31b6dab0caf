// What the pairs say about the two models, in one word and in sentences.
import { elementBits } from '../../core/format-table.js';
import { isPadded } from '../convert/tokenizer/vocabulary.js';
import { quoted, someOf } from '../limits.js';
import type { StoredTensor } from '../tensors/tensor.js';
import type { Diff, Match, TensorDiff } from '../types/diff.js';
import type { Finding } from './figures.js';
import { type Both, isBuffer, type Pairing, SIDES } from './pairing.js';

const isWiderThanF32 = ({ dtype, unreadable }: StoredTensor) =>
  !unreadable && dtype !== 'F32' && (elementBits(dtype) ?? 0) >= 32;

const listed = (items: readonly { name: string }[]) => someOf([...new Set(items.map(({ name }) => quoted(name)))], 3);

/** The sentence, if there are any items. */
const about = <T extends { name: string }>(items: readonly T[], sentence: (names: string, first: T) => string) =>
  items[0] ? [sentence(listed(items), items[0])] : [];

function pairNotices(findings: readonly Finding[]): string[] {
  const tensors = findings.map(({ tensor }) => tensor);
  const where = (test: (tensor: TensorDiff) => unknown) => tensors.filter(test);
  const different = where(({ match }) => match === 'different');
  const loose = findings.flatMap(({ tensor, loosely }) => (loosely ? tensor : []));
  return [
    ...about(
      different,
      (names) =>
        `The two do not hold the same weights. ${different.length} of ${tensors.length} pairs differ by more than their types lose: ${names}. ` +
        'The cause may be another fine-tune, channels that were rescaled or rotated as AWQ does, a calibration, an earlier quantization, or damage.',
    ),
    ...about(
      where(({ nonFinite }) => nonFinite?.changed),
      (names) => `The two disagree on NaNs or infinities, which the figures leave out, in ${names}.`,
    ),
    ...about(
      where(({ nonFinite }) => nonFinite?.changed === 0),
      (names) => `Both have the same NaNs or infinities, which the figures leave out, in ${names}.`,
    ),
    ...about(
      where(({ uncertain, tied }) => uncertain && !tied),
      (names) =>
        `The figures may mean nothing for ${names}, and are in no total. The values do not agree, but they may be in another order or on another scale.`,
    ),
    ...where(({ tied }) => tied).map(
      ({ name, otherName, uncertain }) =>
        `Only one model stores an output head, so ${quoted(name)} was compared with ${quoted(otherName)}, as if the head were tied to the token embedding.` +
        (uncertain ? ' They do not agree: the head is untied in one, or missing from the other.' : ''),
    ),
    ...about(
      where(({ match, uncertain }) => match === 'unknown' && !uncertain),
      (names) => `What quantizing should lose is not known for ${names}, so their errors were not judged.`,
    ),
    ...about(
      loose,
      (names) =>
        `Only a loose bound from their bits was held against ${names}. A fine-tune's changes to these could go unnoticed.`,
    ),
  ];
}

export function verdictOn(
  { pairs, unpaired, isSpare }: Pairing,
  findings: readonly Finding[],
  skipped: Diff['skipped'],
  adapters: Both<string | undefined>,
): { match: Match; notices: string[] } {
  const storedOf = (test: (pair: Pairing['pairs'][number]) => unknown) =>
    pairs.filter(test).map(({ sides }) => ({ name: sides[0].stored.name, sides }));
  const misshapen = storedOf(({ misshapen }) => misshapen);
  const misshapenNames = new Set(misshapen.map(({ name }) => name));
  const missing = unpaired.map((tensors) => tensors.filter((tensor) => !isSpare(tensor)));
  const cut = storedOf(({ cut }) => cut);
  const rowsOf = ({ sides }: (typeof cut)[number]) => sides.map(({ stored }) => stored.shape[0] ?? 0);
  const lacksRows = cut.some((pair) => !isPadded(Math.min(...rowsOf(pair)), Math.max(...rowsOf(pair))));
  const notices = [
    ...adapters.flatMap((name, side) =>
      name
        ? `The folder of ${SIDES[side]} also holds the adapter ${name}, which Transformers applies when it loads the folder. Only the weights without it were compared.`
        : [],
    ),
    ...about(misshapen, (names) => `The two do not hold the same weights. The shapes differ for ${names}.`),
    ...pairNotices(findings),
    ...about(
      skipped.filter(({ name }) => !misshapenNames.has(name)),
      (names, { reason }) => `Could not compare ${names}. ${reason}`,
    ),
    ...about(
      cut,
      (names, { sides: [a, b] }) =>
        `The original has ${a.stored.shape[0]} rows of tokens and the other model ${b.stored.shape[0]}, ` +
        (lacksRows ? 'which is too far apart for padding. ' : 'as with padding or added tokens. ') +
        `Only the first ${a.values.shape[0]} were compared in ${names}.`,
    ),
    ...about(
      storedOf(({ sides }) => sides.some(({ stored }) => isWiderThanF32(stored) && !isBuffer(stored))),
      (names) => `Values were compared as f32, so a change beyond the seventh digit goes unseen in ${names}.`,
    ),
    ...missing.flatMap((tensors, side) =>
      about(tensors, (names) => `No counterpart was found for these tensors of ${SIDES[side]}: ${names}.`),
    ),
    ...unpaired.flatMap((tensors, side) =>
      about(
        tensors.filter(isSpare),
        (names) => `Only ${SIDES[side]} has ${names}. Converters add or leave out such tensors.`,
      ),
    ),
  ];
  const has = (wanted: Match) => findings.some(({ tensor }) => tensor.match === wanted);
  const uncompared = [skipped, cut, ...missing, adapters.filter(Boolean)];
  const isPartial = findings.length === 0 || uncompared.some(({ length }) => length > 0);
  if (has('different') || misshapen.length > 0 || lacksRows) return { match: 'different', notices };
  return { match: isPartial || has('unknown') ? 'unknown' : has('rounded') ? 'rounded' : 'identical', notices };
}
