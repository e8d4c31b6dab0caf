// Turns a folder, or a caller's list, into the files to open and a notice of those that are left out.
import { QuantscopeError } from '../../../core/errors.js';
import { someOf } from '../../limits.js';
import { locate } from '../../sources/locate.js';
import { type Input, type Listing, noSuchFile } from '../../sources/location.js';
import { inBatches } from '../reader.js';
import { READERS } from '../table.js';
import { type Candidate, candidatesIn, holdsWeights, overrules, USUAL_STEMS } from './candidates.js';
import { chooseImportance, chooseModel, labelOf, standInFor, withoutCopies } from './choose.js';

interface StandIn {
  get(): Promise<Input[]>;
  /** Whether it is one file that comes before the index, even if the index's shards are all there. */
  overrules: boolean;
}

export interface Selection {
  inputs: Input[];
  /** Those of `inputs` that are opened only if another file names them. */
  aside: Input[];
  /** The files to open in place of an index that is stale. */
  standIns: Map<Input, StandIn>;
  /** As in `Contents`. */
  adapter?: string;
  /** To be called once the model is open, since only an index knows which files are its shards. */
  notices(used: readonly Input[]): string[];
}

const isVisible = (path: string) => !/(^|\/)(\.|__MACOSX\/)/.test(path);

const visibleIn = ({ paths }: Listing) => candidatesIn(paths.filter(isVisible));

export const holdsCandidates = (listing: Listing): boolean => visibleIn(listing).length > 0;

/** Whether a folder may have tensors in a binary file, at any depth. */
export const holdsTensors = (listing: Listing): boolean =>
  listing.unlisted !== undefined || visibleIn(listing).some((each) => holdsWeights(each) || each.role === 'arrays');

export const namesWeights = (inputs: readonly Input[]): boolean => candidatesIn(inputs.map(placeOf)).some(holdsWeights);

/** PEFT's settings make Transformers load the adapter onto the weights beside it. */
function adapterFor([model]: readonly Candidate[], candidates: readonly Candidate[], { paths }: Listing) {
  if (model?.role !== 'model' || !READERS[model.rank]?.indexed || !paths.includes('adapter_config.json'))
    return undefined;
  return candidates.find(({ folder, stem }) => !folder && stem === 'adapter_model')?.paths[0];
}

const leftOut = (opened: string, others: readonly string[]) =>
  others.length > 0 ? [`Opened ${opened}, and left out ${someOf(others, 8)}.`] : [];

/** Where the files cannot be listed: the first of these names that is there. */
async function probe(listing: Listing, names: readonly string[], get: (path: string) => Promise<Input>) {
  for (const name of names) {
    try {
      return { name, input: await get(name) };
    } catch (error) {
      if (!(error instanceof QuantscopeError) || error.code !== 'NOT_FOUND') throw error;
    }
  }
  throw new QuantscopeError(
    'NOT_FOUND',
    `${listing.title} has none of ${names.join(', ')}, and its files could not be listed: ${listing.unlisted?.message}. ` +
      `Check the name, or name a file, as in ${listing.addressOf('FILE')}`,
  );
}

/** Such as model.safetensors and its index, in the order in which their libraries look for them. */
function usualNames(): string[] {
  const names = ['model.safetensors', `${USUAL_STEMS.at(-1)}.safetensors`, 'pytorch_model.bin'];
  return candidatesIn(names)
    .filter(({ rank }) => READERS[rank]?.indexed)
    .sort((a, b) => a.rank - b.rank || a.usual - b.usual)
    .flatMap(({ paths: [name], stem }) => {
      const both = [name as string, `${name}.index.json`];
      return stem === USUAL_STEMS.at(-1) ? both.reverse() : both;
    });
}

export async function selectFromListing(listing: Listing, signal?: AbortSignal): Promise<Selection> {
  const pathsOf = new Map<Input, string>();
  async function get(path: string): Promise<Input> {
    const source = listing.sourceOf(path);
    if (source === undefined) throw noSuchFile(listing.addressOf(path));
    const within = (last: RegExp) => (name: string) => get(path.replace(last, '') + name);
    const above = path.includes('/') ? within(/[^/]*\/[^/]*$/) : undefined;
    const input = { ...(await locate(source, signal)), beside: within(/[^/]*$/), above };
    pathsOf.set(input, path);
    return input;
  }
  if (listing.unlisted) {
    const { name, input } = await probe(listing, usualNames(), get);
    const notice = `The files of ${listing.title} could not be listed, so ${name} was taken for its usual name.`;
    return { inputs: [input], aside: [], standIns: new Map(), notices: () => [notice] };
  }
  const candidates = visibleIn(listing);
  const chosen = chooseModel(listing, candidates);
  const inputs = await inBatches(
    chosen.flatMap(({ paths }) => paths),
    get,
  );
  let opened = chosen;
  const standIn = chosen[0]?.isIndex && standInFor(chosen[0], candidates);
  function getStandIn(): Promise<Input[]> {
    opened = [standIn as Candidate];
    return inBatches((standIn as Candidate).paths, get);
  }
  function notices(used: readonly Input[]): string[] {
    const usedPaths = new Set(used.map((input) => pathsOf.get(input)));
    // Beside a model, a trainer's state and tables of results are not worth a word.
    const quiet = chosen.some(holdsWeights) ? ['state', 'arrays', 'text'] : ['state'];
    const others = candidates.filter(
      ({ role, paths }) => !quiet.includes(role) && !paths.every((path) => usedPaths.has(path)),
    );
    return leftOut(someOf(opened.map(labelOf), 2), others.map(labelOf));
  }
  const standIns: Selection['standIns'] = new Map();
  if (standIn)
    standIns.set(inputs[0] as Input, { get: getStandIn, overrules: overrules(standIn, chosen[0] as Candidate) });
  return { inputs, aside: [], standIns, notices, adapter: adapterFor(chosen, candidates, listing) };
}

/** With its folder, since files in different folders are not copies of each other, whatever their names. */
function placeOf({ location, url }: Input): string {
  if (location.kind === 'path') return location.path.replaceAll('\\', '/');
  return `${url?.startsWith('http') ? new URL('.', url).href : ''}${location.name}`;
}

/** A caller's list is one model, but for the copies and other files that come with taking all of a folder. */
export function selectFromList(inputs: Input[]): Selection {
  const places = new Map(inputs.map((input) => [input, placeOf(input)]));
  const candidates = candidatesIn([...places.values()]);
  const inputsOf = (...some: Candidate[]) => {
    const paths = new Set(some.flatMap((each) => each.paths));
    return inputs.filter((input) => paths.has(places.get(input) as string));
  };
  const kept = new Set(withoutCopies(candidates));
  const models = [...kept].filter(holdsWeights);
  const standIns: Selection['standIns'] = new Map();
  for (const index of models.filter(({ isIndex }) => isIndex)) {
    const standIn = standInFor(index, candidates);
    if (!standIn) continue;
    standIns.set(inputsOf(index)[0] as Input, {
      get: async () => inputsOf(standIn),
      overrules: overrules(standIn, index),
    });
  }
  const addOns = models.some(({ role }) => role === 'model') ? models.filter(({ role }) => role === 'add-on') : [];
  return {
    inputs,
    aside: models.length > 0 ? inputsOf(...candidates.filter((each) => !kept.has(each))) : [],
    standIns,
    notices: (used) =>
      inputsOf(...addOns)
        .filter((input) => used.includes(input))
        .map(
          ({ location }) =>
            `${location.name} looks like a projector or an adapter. It was listed, so its tensors count.`,
        ),
  };
}

/** What `locate` takes for the one importance matrix in a folder. */
export async function importanceIn(listing: Listing, signal?: AbortSignal): Promise<unknown> {
  const path = listing.unlisted
    ? (await probe(listing, ['imatrix.gguf', 'imatrix.dat'], (name) => locate(listing.sourceOf(name), signal))).name
    : chooseImportance(listing, visibleIn(listing)).paths[0];
  return listing.sourceOf(path as string);
}
