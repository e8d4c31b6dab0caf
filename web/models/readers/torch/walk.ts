// Finds the tensors in a pickle, and names each by the keys that lead to it.
import { checkLimit, damaged, MAX_HEADER_BYTES, MAX_NESTING, MAX_PICKLE_STEPS, quoted } from '../../limits.js';
import { holdsCodes } from './attributes.js';
import { type Instance, is, type Pickle, type Value } from './pickle.js';
import { storageOf, type View, viewOf } from './views.js';

export interface Found {
  views: [name: string, view: View][];
  /** The names of what was left out, under a phrase for its kind. */
  skipped: Map<string, string[]>;
  /** The names of the dicts that are an optimiser's `state`. */
  optimisers: string[];
  /** The names of the tensors that were skipped, but for the buffers that a module makes anew. */
  lost: string[];
  /** By key, the bytes of the storages of those buffers. */
  transient: Map<string, number>;
}

/** Calls whose first argument is the tensor. A fourth has its attributes. */
const WRAPPERS = new Set([
  'torch._utils._rebuild_parameter',
  'torch._utils._rebuild_parameter_with_state',
  'torch._utils._rebuild_device_tensor_from_cpu_tensor',
  'torch.nn.parameter.Parameter',
  'torch.jit._pickle.restore_type_tag',
  'torch.jit._pickle.build_tensorlist',
]);
/** Its arguments are (function, class, arguments, state). */
const SUBCLASS = /^torch\._?tensor\._rebuild_from_type(_v2)?$/;
/** Other classes are known to be dicts only once they have entries. */
const DICTS = new Set(['dict', 'collections.OrderedDict', 'collections.defaultdict']);
const MODULE_PARTS = ['_parameters', '_buffers', '_modules'];

const PLAIN = 'numbers, text and other plain values';
const OBJECTS = 'Python objects, which are never loaded';
const UNSAVED = "tensors that are not in their module's state_dict()";

/** An object that is referred to twice is visited twice, so a few bytes could ask for any number of visits. */
const VISITS_PER_STEP = 16;
const FREE_VISITS = 100_000;

const joined = (path: string, key: string | number): string => (path ? `${path}.${key}` : String(key));

class Walk implements Found {
  readonly views: Found['views'] = [];
  readonly skipped: Found['skipped'] = new Map();
  readonly optimisers: string[] = [];
  readonly lost: string[] = [];
  readonly transient: Found['transient'] = new Map();
  private readonly ancestors: Value[] = [];
  private visits = 0;
  private characters = 0;
  private readonly mostVisits: number;
  private readonly file: string;
  private readonly rootName: string;

  constructor(steps: number, file: string, rootName: string) {
    this.mostVisits = Math.min(FREE_VISITS + VISITS_PER_STEP * steps, MAX_PICKLE_STEPS);
    this.file = file;
    this.rootName = rootName;
  }

  private spend(visits: number): void {
    this.visits += visits;
    checkLimit(this.file, this.visits, this.mostVisits, "uses of the pickle's objects");
  }

  private skip(kind: string, path: string, type?: string): void {
    const names = this.skipped.get(kind) ?? [];
    this.skipped.set(kind, names);
    // Only the first few are shown, but all are counted.
    names.push(names.length > 9 ? '' : quoted(path || this.rootName) + (type ? ` (${quoted(type).slice(1, -1)})` : ''));
  }

  private lose(kind: string, path: string): void {
    this.skip(kind, path);
    this.lost.push(this.lost.length > 9 ? '' : quoted(path || this.rootName));
  }

  /** A dict's entries. A key that is not text or a number gives way to its position. */
  private entriesOf(dict: Value | undefined): [string, Value][] {
    if (!is(dict, 'instance')) return [];
    // Python 2 gives an OrderedDict its entries as a list of pairs.
    const [pairs] = DICTS.has(dict.type) ? dict.args : [];
    const flat = Array.isArray(pairs)
      ? pairs.flatMap((pair) => (Array.isArray(pair) && pair.length === 2 ? pair : [null, null]))
      : (dict.entries ?? []);
    this.spend(flat.length / 2);
    return Array.from({ length: flat.length / 2 }, (_, i) => {
      const key = flat[2 * i];
      return [typeof key === 'object' ? `#${i}` : String(key), flat[2 * i + 1] as Value];
    });
  }

  /** The members of a set, which before protocol 4 is a call. */
  private membersOf(set: Value | undefined): Set<Value> {
    const members = is(set, 'instance') ? set.args[0] : set;
    if (!Array.isArray(members)) return new Set();
    this.spend(members.length);
    return new Set(members);
  }

  /** Gives an `nn.Module` the names that its `state_dict()` would. Its settings are passed over in silence. */
  private visitModule(fields: Map<string, Value>, path: string): void {
    const unsaved = this.membersOf(fields.get('_non_persistent_buffers_set'));
    for (const [key, value] of MODULE_PARTS.flatMap((part) => this.entriesOf(fields.get(part)))) {
      if (unsaved.has(key) && value !== null) {
        this.skip(UNSAVED, joined(path, key));
        const storage = is(value, 'instance') ? storageOf(value.args[0], this.file) : undefined;
        if (storage) this.transient.set(storage.key, storage.byteLength ?? 0);
      } else this.visit(value, joined(path, key));
    }
    for (const [key, value] of fields) {
      if (is(value, 'instance') && value.type.includes('._rebuild_')) this.lose(UNSAVED, joined(path, key));
    }
  }

  /** `state` is a dict of the tensor's attributes, or a pair of them if its class has slots. */
  private visitWrapped(tensor: Value, state: Value | undefined, path: string): void {
    const count = this.views.length;
    this.visit(tensor, path);
    const [, view] = this.views[count] ?? [];
    const attributes = (Array.isArray(state) ? state.slice(0, 2) : [state]).flatMap((dict) => this.entriesOf(dict));
    if (view && holdsCodes(view.dtype, attributes)) view.packed = true;
  }

  private visitInstance(instance: Instance, path: string): void {
    const { type, args, state, entries, items } = instance;
    const view = viewOf(instance, path || this.rootName, this.file);
    if (typeof view === 'string') this.lose(view, path);
    else if (view) this.views.push([path || this.rootName, view]);
    else if (WRAPPERS.has(type) && args[0] !== undefined) this.visitWrapped(args[0], state ?? args[3], path);
    else if (SUBCLASS.test(type) && is(args[0], 'name') && Array.isArray(args[2])) {
      this.visitWrapped({ kind: 'instance', type: args[0].name, args: args[2] }, args[3], path);
    } else if (entries || DICTS.has(type)) {
      const pairs = this.entriesOf(instance);
      if (pairs.some(([key]) => key === 'param_groups')) this.optimisers.push(joined(path, 'state'));
      for (const [key, value] of pairs) this.visit(value, joined(path, key));
    } else if (items) this.visit(items, path);
    else {
      const fields = new Map(this.entriesOf(state));
      if (MODULE_PARTS.every((part) => fields.has(part))) this.visitModule(fields, path);
      // TorchScript keeps a module's parameters and submodules as its attributes.
      else if (type.startsWith('__torch__.') && is(state, 'instance')) {
        for (const [key, value] of fields) if (typeof value === 'object') this.visit(value, joined(path, key));
      } else this.skip(OBJECTS, path, type);
    }
  }

  visit(value: Value, path: string): void {
    const { ancestors, file } = this;
    this.spend(1);
    this.characters += path.length;
    checkLimit(file, this.characters, MAX_HEADER_BYTES, 'characters of names');
    if (value === null) return;
    if (!Array.isArray(value) && !is(value, 'instance')) {
      if (is(value, 'name')) this.skip(OBJECTS, path, value.name);
      else if (is(value, 'reference')) this.skip(OBJECTS, path, 'storage');
      else this.skip(PLAIN, path);
      return;
    }
    if (ancestors.includes(value)) throw damaged(file, `${quoted(path)} contains itself, so its keys never end`);
    checkLimit(file, ancestors.length, MAX_NESTING, 'levels of nesting');
    ancestors.push(value);
    if (!Array.isArray(value)) this.visitInstance(value, path);
    else if (value.length > 0 && value.every((item) => typeof item !== 'object')) {
      this.spend(value.length);
      this.skip(PLAIN, path);
    } else for (const [index, item] of value.entries()) this.visit(item, joined(path, index));
    ancestors.pop();
  }
}

/** Every name starts with `prefix`. A tensor that is the whole pickle is called `rootName`. */
export function findTensors({ value, steps }: Pickle, file: string, rootName: string, prefix = ''): Found {
  const walk = new Walk(steps, file, rootName);
  walk.visit(value, prefix);
  return walk;
}
