// The files that `open` was given or found, and which of them have been used.
import { QuantscopeError, toQuantscopeError } from '../../../core/errors.js';
import { throwIfAborted } from '../../../core/signals.js';
import { damaged, someOf } from '../../limits.js';
import { listingOf, listingOfFiles, relativePathOf } from '../../sources/listing.js';
import { locate, locateBeside } from '../../sources/locate.js';
import type { Input, Listing } from '../../sources/location.js';
import type { Source } from '../../types/model.js';
import { readJson } from '../encoding.js';
import { type Context, inBatches, type Reader } from '../reader.js';
import { recognise, type Verdict } from '../recognise.js';
import { isCompanion, isSidecar, unshardedName } from './names.js';
import type { Selection } from './select.js';

const CONFIG = 'config.json';

/** One file needs none of it. */
const selecting = () => import('./select.js');

export const isReader = (verdict: Verdict): verdict is Reader =>
  verdict !== 'index' && !(verdict instanceof QuantscopeError);

export class Files implements Context {
  readonly signal?: AbortSignal;
  /** Without the sidecars. */
  readonly unused = new Map<Input, Verdict>();
  readonly used: Input[] = [];
  /** Opened only if another file names them. */
  readonly aside: Set<Input>;
  readonly sidecars: Input[];
  readonly #selections: Selection[];
  /** The listed folders that were not opened, if they hold more than settings. */
  readonly #passed: string[];
  readonly #configs = new Map<string, Promise<unknown>>();
  readonly #notices: string[] = [];

  constructor(inputs: Input[], selections: Selection[], passed: string[], signal?: AbortSignal) {
    this.sidecars = inputs.filter(({ location }) => isSidecar(location.name));
    for (const input of inputs) if (!isSidecar(input.location.name)) this.unused.set(input, recognise(input));
    this.aside = new Set(selections.flatMap(({ aside }) => aside));
    this.#selections = selections;
    this.#passed = passed;
    this.signal = signal;
  }

  get adapter(): string | undefined {
    return this.#selections.find(({ adapter }) => adapter)?.adapter;
  }

  take(input: Input): Input {
    this.unused.delete(input);
    this.used.push(input);
    return input;
  }

  spares(): [Input, Reader][] {
    return [...this.unused].filter((pair): pair is [Input, Reader] => isReader(pair[1]));
  }

  readerOf(input: Input): Reader {
    const verdict = recognise(input);
    if (isReader(verdict)) return verdict;
    throw verdict === 'index' ? damaged(input.location.name, 'this is an index, where a shard belongs') : verdict;
  }

  async find(near: Input, name: string): Promise<Input | undefined> {
    const wanted = name.slice(name.lastIndexOf('/') + 1).normalize();
    const given = [...this.unused.keys(), ...this.sidecars].find(
      ({ location }) => location.name.normalize() === wanted,
    );
    const input = given ?? (await locateBeside(near, name, this.signal));
    return input && this.take(input);
  }

  /**
   * For after the model is open. A file that came without its folder cannot stand for one in a subfolder. With
   * `mayBeAbove`, the files are those of the folder above, if that has the config.json and the model's own has none.
   */
  async beside(name: string, signal?: AbortSignal, mayBeAbove = false): Promise<Input | undefined> {
    const near = this.used[0] as Input;
    const given = this.all().find(({ location }) => location.name.normalize() === name.normalize());
    if (given || !mayBeAbove || (await this.beside(CONFIG, signal))) return given ?? locateBeside(near, name, signal);
    const above = (file: string) => locateBeside(near, file, signal, true);
    // Many servers answer for a missing folder with a refusal.
    const isAbove = await above(CONFIG).catch(() => throwIfAborted(signal));
    return isAbove ? above(name) : locateBeside(near, name, signal);
  }

  /** Whether the folder or the list also has the whole file that the index is named after, and that comes first. */
  hasWholeFor(index: Input): boolean {
    return this.#selections.some(({ standIns }) => standIns.get(index)?.overrules);
  }

  /** Another copy of the model that a stale index describes, or no files if there is none. */
  async standInFor(index: Input): Promise<Input[]> {
    const chosen = await this.#selections
      .find(({ standIns }) => standIns.has(index))
      ?.standIns.get(index)
      ?.get();
    // The shards that the index names, but does not match, may come from different versions of the model.
    const named = new Set(this.used.map(({ location }) => location.name));
    if (chosen && chosen.length > 1 && chosen.some(({ location }) => named.has(location.name))) return [];
    if (chosen) return chosen.map((input) => this.take(input));
    const name = unshardedName(index.location.name);
    // Many servers answer for a missing file with a refusal or a web page.
    const whole = name ? await this.find(index, name).catch(() => throwIfAborted(this.signal)) : undefined;
    return whole && isReader(recognise(whole)) ? [whole] : [];
  }

  /** The JSON in a sidecar of the model. Undefined if there is none, or, with a notice, if it cannot be read. */
  readConfig(name = CONFIG): Promise<unknown> {
    const read = async () => {
      try {
        const sidecar = await this.find(this.used[0] as Input, name);
        return sidecar && (await readJson(sidecar, this.signal));
      } catch (error) {
        throwIfAborted(this.signal);
        this.#notices.push(`Opened without ${name}, which could not be read. ${toQuantscopeError(error).message}.`);
        return undefined;
      }
    };
    if (!this.#configs.has(name)) this.#configs.set(name, read());
    return this.#configs.get(name) as Promise<unknown>;
  }

  /** What was left out or could not be read, once the model is open. */
  notices(): string[] {
    const skipped = [...this.unused.keys()].map(({ location }) => location.name).filter((name) => !isCompanion(name));
    skipped.push(...this.#passed);
    return [
      ...this.used.flatMap(({ notice }) => notice ?? []),
      ...this.#notices,
      ...this.#selections.flatMap((selection) => selection.notices(this.used)),
      ...(skipped.length > 0 ? [`Skipped files that are not part of the model: ${someOf(skipped)}.`] : []),
    ];
  }

  all(): Input[] {
    return [...new Set([...this.used, ...this.unused.keys(), ...this.sidecars])];
  }
}

/** The folders without tensors that come with weights, as 1_Pooling does when a shell expands MODEL/*. */
async function besideWeights(folders: Listing[], listed: Input[]): Promise<Listing[]> {
  if (folders.length === 0) return [];
  const { holdsTensors, namesWeights } = await selecting();
  return namesWeights(listed) || folders.some(holdsTensors) ? folders.filter((each) => !holdsTensors(each)) : [];
}

/** Locates each file, and the model's files in each folder. */
export async function gatherFiles(sources: readonly unknown[], signal?: AbortSignal): Promise<Files> {
  const inFolder = sources.filter(relativePathOf);
  const dropped = inFolder.length > 1 ? listingOfFiles(inFolder) : undefined;
  const isFolder = dropped && (await selecting()).holdsCandidates(dropped);
  const others = isFolder ? sources.filter((source) => !relativePathOf(source)) : sources;
  const selections = isFolder ? [await (await selecting()).selectFromListing(dropped, signal)] : [];
  const given = await inBatches(others, async (source) => (await listingOf(source, signal)) ?? locate(source, signal));
  const listed = given.filter((each) => 'location' in each);
  const passed = await besideWeights(
    given.filter((each) => 'paths' in each),
    listed,
  );
  const found = await inBatches(
    given.filter((each) => !passed.some((folder) => folder === each)),
    async (each) => ('paths' in each ? (await selecting()).selectFromListing(each, signal) : each),
  );
  const inputs = [...selections, ...found].flatMap((each) => ('inputs' in each ? each.inputs : each));
  selections.push(...found.filter((each) => 'inputs' in each));
  if (listed.length > 1) selections.push((await selecting()).selectFromList(listed));
  const noted = passed.filter(({ paths }) => !paths.every(isCompanion)).map(({ addressOf }) => addressOf(''));
  return new Files(inputs, selections, noted, signal);
}

/** The importance matrix in a folder or a repository. Any other source is itself the file. */
export async function findImportance(source: Source, signal?: AbortSignal): Promise<Source> {
  const listing = await listingOf(source, signal);
  return listing ? ((await (await selecting()).importanceIn(listing, signal)) as Source) : source;
}
