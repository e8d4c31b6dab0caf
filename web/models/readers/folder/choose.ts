// Chooses the model among the files of a folder or a list, by their names alone.

import { QuantscopeError } from '../../../core/errors.js';
import { someOf } from '../../limits.js';
import { forShell } from '../../shell.js';
import type { Listing } from '../../sources/location.js';
import { READERS, TEXT, titlesOf } from '../table.js';
import { type Candidate, holdsWeights, isComplete, ROLES, USUAL_STEMS } from './candidates.js';

const MOST_CHOICES = 100;

/** Those that no other comes before. Each key counts only among those that tie in the earlier ones. */
function first(candidates: readonly Candidate[], ...keys: ((candidate: Candidate) => number | boolean)[]): Candidate[] {
  return keys.reduce(
    (tied, key) => {
      const least = tied.reduce((value, each) => Math.min(value, Number(key(each))), Number.POSITIVE_INFINITY);
      return tied.filter((each) => Number(key(each)) === least);
    },
    [...candidates],
  );
}

function groupsOf(candidates: readonly Candidate[], key: 'family' | 'folder'): Candidate[][] {
  const groups = new Map<string, Candidate[]>();
  for (const each of candidates) {
    if (!groups.has(each[key])) groups.set(each[key], []);
    groups.get(each[key])?.push(each);
  }
  return [...groups.values()];
}

const isTable = ({ role }: Candidate) => role === 'arrays' || role === 'text';

/** Without second copies, importance matrices and a trainer's state. */
export function withoutCopies(candidates: readonly Candidate[]): Candidate[] {
  const models = candidates.filter((each) => holdsWeights(each) || each.role === 'other');
  const best = groupsOf(models, 'family').flatMap((copies) =>
    first(
      copies,
      ({ role }) => role === 'other',
      (each) => !isComplete(each),
      ({ rank }) => rank,
      ({ usual }) => usual,
      ({ isVariant }) => isVariant,
      ({ isIndex }) => !isIndex,
      ({ count, usual }) => count > 1 && usual < USUAL_STEMS.length,
    ),
  );
  return [...best, ...candidates.filter(isTable)];
}

/** What to open if an index turns out to be stale: the best other copy that is all there, if one is best. */
export function standInFor(index: Candidate, candidates: readonly Candidate[]): Candidate | undefined {
  const copies = candidates.filter(
    (each) => each.family === index.family && !each.isIndex && holdsWeights(each) && isComplete(each),
  );
  const [best, rival] = withoutCopies(copies);
  return rival ? undefined : best;
}

const bestOfFolder = (candidates: readonly Candidate[]) =>
  first(
    withoutCopies(candidates),
    ({ role }) => ROLES.indexOf(role),
    ({ rank }) => rank,
    ({ usual }) => usual === USUAL_STEMS.length,
    ({ isIndex }) => !isIndex,
  );

/** What names it to `open`. Only the shards that no index lists have to be named one by one. */
function pathsToName(candidate: Candidate): string[] {
  if (isTable(candidate) && candidate.folder) return [candidate.folder];
  return READERS[candidate.rank]?.indexed ? candidate.paths : candidate.paths.slice(0, 1);
}

/** Each choice has a line of its own. */
function askWhich({ title, addressOf }: Listing, problem: string, choices: readonly Candidate[]): QuantscopeError {
  const lines = [...new Set(choices.map((each) => pathsToName(each).map(addressOf).map(forShell).join(' ')))];
  const more = lines.length > MOST_CHOICES ? ` (${lines.length - MOST_CHOICES} more are not shown)` : '';
  const list = lines.slice(0, MOST_CHOICES).join('\n  ');
  return new QuantscopeError('INVALID_ARGUMENT', `${title} ${problem}${more}. Choose one:\n  ${list}`);
}

const firstWordOf = ({ stem }: Candidate) => stem.toLowerCase().split(/[-_.]/)[0];

/** Whether one in a subfolder has as good a claim as the best at the top. */
function rivals(below: Candidate, top: Candidate): boolean {
  if (top.role === 'arrays') return false;
  if (below.role !== top.role) return ROLES.indexOf(below.role) < ROLES.indexOf(top.role) && holdsWeights(below);
  // A publisher moves the larger quantizations of a model, which are split, into subfolders.
  const isPlain = top.role === 'model' && top.usual === USUAL_STEMS.length && !top.isIndex;
  return isPlain && below.rank === top.rank && firstWordOf(below) === firstWordOf(top);
}

/** One model, or else all the tables of one kind. Refuses to guess. */
export function chooseModel(listing: Listing, candidates: readonly Candidate[]): Candidate[] {
  const best = groupsOf(candidates, 'folder').flatMap(bestOfFolder);
  const tops = best.filter(({ folder }) => !folder);
  const below = best.filter(({ folder, role }) => folder && role !== 'other');
  const [top] = tops;
  const models = below.filter(holdsWeights);
  if (top) {
    const tied = tops.length > 1 && !isTable(top) && top.rank < READERS.length;
    if (!tied && !below.some((each) => rivals(each, top))) return tops;
    const choices = [...tops.filter(({ rank }) => rank < READERS.length), ...models];
    throw askWhich(listing, choices.length > 1 ? 'holds more than one model' : 'has its model in a subfolder', choices);
  }
  // Transformers.js keeps a model's settings at the top, and its weights in onnx/.
  if (models.length === 1 && models[0]?.folder === 'onnx/') return models;
  if (below.length > 0) throw askWhich(listing, 'has models only in subfolders', models.length > 0 ? models : below);
  const titles = titlesOf(READERS.filter((reader) => reader !== TEXT));
  const others = candidates.length > 0 ? ` to open as a model, only ${someOf(candidates.map(labelOf))}` : '';
  throw new QuantscopeError('NOT_FOUND', `${listing.title} holds no ${titles} file${others}`);
}

export function chooseImportance(listing: Listing, candidates: readonly Candidate[]): Candidate {
  const matrices = candidates.filter(({ role }) => role === 'importance');
  if (matrices.length > 1) throw askWhich(listing, 'holds more than one importance matrix', matrices);
  if (matrices[0]) return matrices[0];
  throw new QuantscopeError('NOT_FOUND', `${listing.title} holds no file with "imatrix" in its name. Name the file`);
}

export const labelOf = ({ paths }: Candidate): string =>
  paths.length > 1 ? `${paths[0]} (${paths.length} shards)` : (paths[0] as string);
