// Sorts a list of paths into the things that could be opened, by their names alone.
import { extensionOf } from '../reader.js';
import { READERS, TEXT } from '../table.js';
import { rankOf, unshardedName } from './names.js';

/** In the order in which a folder's files are preferred. `other` may not open, and the last two are never its model. */
export const ROLES = ['model', 'add-on', 'arrays', 'text', 'other', 'importance', 'state'] as const;
export type Role = (typeof ROLES)[number];

/** One file, an index, or a set of numbered shards. */
export interface Candidate {
  paths: string[];
  /** Empty, or with a slash at its end. */
  folder: string;
  /** Its name without a shard's number, a precision or an extension. */
  stem: string;
  /** The same for all copies of one model. */
  family: string;
  role: Role;
  rank: number;
  isIndex: boolean;
  /** Whether it has a precision in its name, as model.fp16.safetensors does. */
  isVariant: boolean;
  /** Its place in USUAL_STEMS, or one past the last. */
  usual: number;
  /** How many files its name says there are. */
  count: number;
}

/** What Transformers, Mistral and Meta call a model's weights, and then what Diffusers does. */
const COPY_STEMS = ['model', 'pytorch_model', 'consolidated'];
export const USUAL_STEMS = [...COPY_STEMS, 'diffusion_pytorch_model'];

const SHARD = /-\d+-of-(\d{1,6})(?=\.)/;
const VARIANT = /\.(b?f|fp)(8|16|32)$|\.(non_)?ema$/i;
const ADD_ON = /mm[-_]?proj|^adapter(s|_model)?$/i;
/** What trainers and other runtimes save under the extensions of weights. */
const STATE = /^(training_args|optimizer|scheduler|scaler|rng_state(_\d+)?|random_states_\d+|tokenizer|openvino_.*)$/i;

/** A model that was quantized with a matrix may say so in its name too, but then it also names its type. */
const namesImportance = (name: string) =>
  /\.imatrix$|imatrix.*\.(dat|gguf_file)$/i.test(name) ||
  (/imatrix.*\.gguf$/i.test(name) && !/(^|[-_.])([it]?q\d|mxfp4)/i.test(name));

function roleOf(name: string, stem: string, rank: number | undefined, inShards: boolean): Role | undefined {
  if (namesImportance(name)) return 'importance';
  if (rank === undefined) return undefined;
  const reader = READERS[rank];
  if (reader && !reader.holdsModels) return reader === TEXT ? 'text' : 'arrays';
  if (STATE.test(stem)) return 'state';
  if (!reader) return 'other';
  if (ADD_ON.test(stem)) return 'add-on';
  // Programs of every kind name their files .bin.
  return /\.bin$/i.test(name) && !USUAL_STEMS.includes(stem) && !inShards ? 'other' : 'model';
}

function describe(path: string): Candidate | undefined {
  const folder = path.slice(0, path.lastIndexOf('/') + 1);
  const unsharded = unshardedName(path.slice(folder.length));
  const name = unsharded ?? path.slice(folder.length);
  const rank = rankOf(name);
  const reader = READERS[rank ?? -1];
  // The names of GGUF files follow no rule, and none of several is the original.
  const followsUsage = !reader || reader.indexed === true || extensionOf(name) === 'onnx';
  // Some shards have the extension twice, before their number and after it.
  const full = name.replace(SHARD, '').replace(/(\.\w+)\1?$/, '');
  const stem = followsUsage ? full.replace(VARIANT, '') : full;
  const role = roleOf(name, stem, rank, unsharded !== undefined || SHARD.test(name));
  if (!role || name.startsWith('.') || (unsharded && !followsUsage)) return undefined;
  return {
    paths: [path],
    folder,
    stem,
    family: folder + (COPY_STEMS.includes(stem) ? COPY_STEMS[0] : stem),
    role,
    rank: rank ?? READERS.length,
    isIndex: unsharded !== undefined,
    isVariant: stem !== full,
    usual: followsUsage && USUAL_STEMS.includes(stem) ? USUAL_STEMS.indexOf(stem) : USUAL_STEMS.length,
    count: Number(SHARD.exec(name)?.[1] ?? 1),
  };
}

export function candidatesIn(paths: readonly string[]): Candidate[] {
  const bySet = new Map<string, Candidate>();
  for (const path of [...paths].sort()) {
    const candidate = describe(path);
    if (!candidate) continue;
    const key = candidate.folder + path.slice(candidate.folder.length).replace(SHARD, '/$1');
    if (bySet.has(key)) bySet.get(key)?.paths.push(path);
    else bySet.set(key, candidate);
  }
  return [...bySet.values()];
}

/** Whether Transformers loads `whole` and ignores this index. Diffusers does the opposite. */
export const overrules = (whole: Candidate, index: Candidate): boolean =>
  COPY_STEMS.includes(index.stem) && `${whole.paths[0]}.index.json` === index.paths[0];

export const holdsWeights = ({ role }: Candidate): boolean => role === 'model' || role === 'add-on';

export const isComplete = ({ paths, count }: Candidate): boolean => paths.length >= count;
