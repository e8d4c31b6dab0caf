// Compares two models' settings, vocabularies and chat templates.
import { QuantscopeError } from '../../core/errors.js';
import { throwIfAborted } from '../../core/signals.js';
import { ConversionError, Folder } from '../convert/folder.js';
import { toGguf } from '../convert/to-gguf.js';
import type { Contents, OpenContents } from '../tensors/contents.js';
import type { Diff, MetadataDiff, MetadataKind } from '../types/diff.js';
import type { MetadataValue } from '../types/model.js';
import { type Fact, FOLDER_FACTS } from './folder-facts.js';
import { type Both, both, SIDES } from './pairing.js';

type Comparison = Pick<Diff, 'metadata' | 'metadataCompared' | 'notices'>;

const TITLES = { settings: 'settings', vocabulary: 'vocabularies', template: 'chat templates' };
const KINDS = Object.keys(TITLES) as (keyof typeof TITLES)[];
/** A longer list is summed up. */
const LONGEST_SHOWN = 16;

function ggufKind(key: string, architecture: unknown): MetadataKind {
  if (key.startsWith('tokenizer.chat_template')) return 'template';
  if (key.startsWith('tokenizer.')) return 'vocabulary';
  const steers = key.startsWith(`${architecture}.`) || /^(general\.(architecture$|sampling\.)|adapter\.)/.test(key);
  return steers ? 'settings' : 'description';
}

const ggufFacts = ({ metadata }: Contents): Fact[] =>
  [...metadata].map(([key, value]) => [key, ggufKind(key, metadata.get('general.architecture')), value]);

const isList = (value?: MetadataValue): value is readonly MetadataValue[] => typeof value === 'object';

function areEqual(a?: MetadataValue, b?: MetadataValue): boolean {
  if (isList(a) && isList(b)) return a.length === b.length && a.every((item, index) => areEqual(item, b[index]));
  return a === b || Object.is(a, b);
}

/** JSON has no NaN, no infinity and no negative zero. */
const toJson = (value: MetadataValue): MetadataValue =>
  isList(value)
    ? value.map(toJson)
    : typeof value !== 'number'
      ? value
      : Number.isFinite(value)
        ? value + 0
        : `${value}`;

function describe(values: Both<MetadataValue | undefined>): Omit<MetadataDiff, 'key' | 'kind'> {
  const shown = ([original, other]: typeof values) => ({
    ...(original !== undefined && { original: toJson(original) }),
    ...(other !== undefined && { other: toJson(other) }),
  });
  if (!values.some((value) => isList(value) && value.length > LONGEST_SHOWN)) return shown(values);
  const [a, b] = both(values, (value) => (isList(value) ? value : value === undefined ? [] : [value]));
  let [changed, first] = [0, Math.min(a.length, b.length)];
  for (let index = first - 1; index >= 0; index--) {
    if (!areEqual(a[index], b[index])) [changed, first] = [changed + 1, index];
  }
  return { ...shown([a[first], b[first]]), list: { length: a.length, otherLength: b.length, changed, first } };
}

function differences(facts: Both<Fact[]>): MetadataDiff[] {
  const kinds = new Map(facts.flat().map(([key, kind]) => [key, kind]));
  const tables = both(facts, (list) => new Map(list.map(([key, , value]) => [key, value])));
  const rank = ([key, kind]: [string, MetadataKind]) =>
    kind === 'description' ? 2 : Number(!tables.every((table) => table.has(key)));
  return [...kinds]
    .sort((a, b) => rank(a) - rank(b))
    .flatMap(([key, kind]) => {
      const values = both(tables, (table) => table.get(key));
      return areEqual(...values) ? [] : { key, kind, ...describe(values) };
    });
}

/** A fault in the files beside the weights does not stop the weights from being compared. It is given as text. */
async function orFault<T>(work: Promise<T>, signal: AbortSignal): Promise<T | string> {
  try {
    return await work;
  } catch (error) {
    throwIfAborted(signal);
    if (!(error instanceof QuantscopeError)) throw error;
    return (error instanceof ConversionError ? error.problem : error.message).replace(/\.?$/, '.');
  }
}

/** A folder is seen as the GGUF file that it would convert to. */
async function compareAsGguf(models: Both<OpenContents>, signal: AbortSignal): Promise<Comparison> {
  const facts: Both<Fact[]> = [[], []];
  for (const [side, model] of models.entries()) {
    const gguf = model.gguf ? model : await orFault(toGguf(model, new Folder(model, signal)), signal);
    if (typeof gguf === 'string') {
      const notice = `Settings, vocabularies and chat templates were not compared, since ${SIDES[side]} cannot be converted to GGUF: ${gguf}`;
      return { metadata: [], metadataCompared: [], notices: [notice] };
    }
    facts[side] = ggufFacts(gguf);
  }
  return { metadata: differences(facts), metadataCompared: [...KINDS, 'description'], notices: [] };
}

async function compareFolders(models: Both<OpenContents>, signal: AbortSignal): Promise<Comparison> {
  const folders = both(models, (model) => new Folder(model, signal));
  const facts = both(models, ({ metadata }) => [...metadata].map(([key, value]): Fact => [key, 'description', value]));
  const metadataCompared: MetadataKind[] = [];
  const leftOut = new Map<string, string[]>();
  for (const kind of KINDS) {
    const found: (Fact[] | string | undefined)[] = [];
    for (const folder of folders) found.push(await orFault(FOLDER_FACTS[kind](folder), signal));
    if (found.every(Array.isArray)) {
      for (const side of [0, 1] as const) facts[side] = facts[side].concat(found[side] as Fact[]);
      metadataCompared.push(kind);
      continue;
    }
    const lacking = found.some(Boolean) ? SIDES[found.indexOf(undefined)] : 'either model';
    const cause = found.find((each) => typeof each === 'string') ?? `no files for them were found with ${lacking}.`;
    leftOut.set(cause, [...(leftOut.get(cause) ?? []), TITLES[kind]]);
  }
  const inWords = new Intl.ListFormat('en-GB');
  return {
    metadata: differences(facts),
    metadataCompared: [...metadataCompared, 'description'],
    notices: [...leftOut].map(([cause, titles]) => `The ${inWords.format(titles)} were not compared: ${cause}`),
  };
}

export const compareMetadata = (models: Both<OpenContents>, signal: AbortSignal): Promise<Comparison> =>
  (models.some(({ gguf }) => gguf) ? compareAsGguf : compareFolders)(models, signal);
