// Checks that a GGUF model is one that the forward pass follows exactly, and describes it to C++.
import { inWords, QuantscopeError } from '../core/errors.js';
import { type Architecture, type Block, CURVES, type Role } from '../models/architectures/architecture.js';
import { ARCHITECTURES } from '../models/architectures/table.js';
import { dimensionsOf, nameOf, type SettingOf, type Slot, shapeOf } from '../models/convert/tensors.js';
import { damaged, quoted, someOf } from '../models/limits.js';
import { checkReadable } from '../models/tensors/chunks.js';
import type { Contents } from '../models/tensors/contents.js';
import { holdsReals } from '../models/tensors/dtypes.js';
import { matrixOf, type StoredTensor } from '../models/tensors/tensor.js';

type Runnable = Architecture & { block: Block; ggufNames: readonly string[] };

const RUNNABLE = ARCHITECTURES.filter((row): row is Runnable => row.block !== undefined);

export interface Network {
  /** For `toModel` in bindings/run/passes.cpp. */
  settings: ReturnType<typeof settingsOf> & { label: string; shapes: [name: string, rows: number, columns: number][] };
  tensors: Map<string, StoredTensor>;
  context: number;
  vocabulary: number;
  /** Of the hidden state, and of the widest input of any matrix. */
  width: number;
  inner: number;
  notices: string[];
}

/** `steps` are the commands that make GGUF files, if the model is not one yet. */
export const cannotRun = (label: string, problem: string, steps: readonly string[] = []): QuantscopeError =>
  new QuantscopeError(
    'UNSUPPORTED',
    `Cannot run ${label}: ${problem.replace(/\.$/, '')}. If the model is as it should be and llama.cpp runs it, use:\n` +
      steps.map((step) => `  ${step}\n`).join('') +
      '  llama-perplexity -m ORIGINAL.gguf -f TEXT -c 512 --kl-divergence-base logits.bin\n' +
      '  llama-perplexity -m OTHER.gguf -c 512 --kl-divergence-base logits.bin --kl-divergence\n' +
      '  llama-imatrix -m ORIGINAL.gguf -f TEXT -o imatrix.gguf',
  );

/** These say nothing that the tensors do not, or are for training. */
const IDLE_KEYS = ['vocab_size', 'rope.scaling.finetuned'];
/** GGUF's numbers are those of C++'s `Pooling`. */
const [MEAN, LAST] = [1, 3];

/** Reads the model's settings, and notes which were asked for, so that any other can be refused. */
function readerOf({ metadata }: Contents, name: string, label: string) {
  const unread = new Set(
    [...metadata.keys()].flatMap((key) => (key.startsWith(`${name}.`) ? key.slice(name.length + 1) : [])),
  );
  const setting: SettingOf = (key) => {
    unread.delete(key);
    return metadata.get(`${name}.${key}`);
  };
  const refuse = (key: string) => cannotRun(label, `its setting ${name}.${key} is ${inWords(setting(key))}`);
  function number(key: string, usual?: number): number {
    const value = setting(key) ?? usual;
    if (value === undefined) throw damaged(label, `it has no ${name}.${key}`);
    if (typeof value !== 'number' || !(value >= 0 && value < 2 ** 31)) throw refuse(key);
    return value;
  }
  function finish(): void {
    const unknown = [...unread].find((key) => !IDLE_KEYS.includes(key) && setting(key) !== 0);
    if (unknown) throw refuse(unknown);
  }
  return { setting, number, refuse, finish };
}
type Reader = ReturnType<typeof readerOf>;

function rotationOf({ setting, number, refuse }: Reader, { rotation }: Block, headSize: number) {
  if (!rotation) return { rotated: 0, pairsHalves: false, base: 1, stretch: 1, yarnContext: 0 };
  const rotated = number('rope.dimension_count', headSize);
  if (rotated > headSize || rotated % 2 !== 0) throw refuse('rope.dimension_count');
  const type = setting('rope.scaling.type') ?? 'linear';
  if (type !== 'none' && type !== 'linear' && type !== 'yarn') throw refuse('rope.scaling.type');
  const factor = number('rope.scaling.factor', 1) || 1;
  const trained = number('rope.scaling.original_context_length', number('context_length'));
  return {
    rotated,
    pairsHalves: rotation === 'halves',
    base: number('rope.freq_base', 10_000),
    stretch: type === 'none' ? 1 : factor,
    yarnContext: type === 'yarn' ? trained : 0,
  };
}

function settingsOf(reader: Reader, { block, encoder }: Runnable) {
  const { setting, number, refuse } = reader;
  for (const key of ['embedding_length', 'feed_forward_length', 'context_length', 'block_count']) {
    if (!(number(key) >= 1)) throw refuse(key);
  }
  const [layers, queryHeads] = [number('block_count'), number('attention.head_count')];
  const keyHeads = number('attention.head_count_kv', queryHeads);
  if (queryHeads % keyHeads !== 0 || queryHeads === 0) throw refuse('attention.head_count');
  const { width, head: headSize } = dimensionsOf(setting);
  if (!Number.isInteger(headSize) || headSize < 1) throw refuse('attention.head_count');
  if (number('attention.value_length', headSize) !== headSize) throw refuse('attention.value_length');
  const pooling = number('pooling_type', 0);
  if (pooling > LAST) throw refuse('pooling_type');
  const causal = (setting('attention.causal') ?? !encoder) === true;
  if (!causal && !encoder && pooling === 0) throw refuse('attention.causal');
  const hasWindow = block.fullEvery !== undefined;
  return {
    layers,
    queryHeads,
    keyHeads,
    headSize,
    scoreScale: 1 / Math.sqrt(layers === block.layersScaledByWidth ? width / queryHeads : headSize),
    causal,
    centresNorms: block.norm === 'layer',
    epsilon: number(block.norm === 'layer' ? 'attention.layer_norm_epsilon' : 'attention.layer_norm_rms_epsilon'),
    activation: CURVES.indexOf(block.activation),
    parallelResidual: block.mayBeParallel === true && setting('use_parallel_residual') === true,
    embeddingScale: block.scalesEmbedding ? Math.sqrt(width) : 1,
    logitCap: number('final_logit_softcapping', 0),
    ...rotationOf(reader, block, headSize),
    slidingWindow: hasWindow ? number('attention.sliding_window', 0) : 0,
    fullEvery: block.fullEvery ?? 1,
    localBase: hasWindow ? number('rope.freq_base_swa', 10_000) : 1,
    pooling: pooling || (encoder ? MEAN : 0),
  };
}

/** Each weight that the architecture has, and the biases that it may have. */
function* slotsOf({ model, layer }: Runnable, layers: number): Generator<Slot> {
  for (const part of ['weight', 'bias'] as const) {
    const hasPart = (role: Role) => part === 'weight' || !/^(token_embd|token_types|position_embd|output)$/.test(role);
    for (const role of new Set(Object.values(model))) if (hasPart(role)) yield { role, part };
    for (let index = 0; index < layers; index++) {
      for (const role of Object.values(layer)) yield { role, layer: index, part };
    }
  }
}

/** C++ trusts the shapes that pass this. */
function checkTensors(
  tensors: Network['tensors'],
  slots: Iterable<Slot>,
  setting: SettingOf,
  pairs: number,
  label: string,
) {
  const left = new Map(tensors);
  const check = (tensor: StoredTensor, wanted: readonly number[]) => {
    left.delete(tensor.name);
    checkReadable(tensor);
    if (!holdsReals(tensor)) throw cannotRun(label, `tensor ${quoted(tensor.name)} holds integers`);
    if (tensor.shape.join() === wanted.join() && !wanted.includes(0)) return;
    throw damaged(
      label,
      `its settings give ${quoted(tensor.name)} the shape [${wanted.join(', ')}], but that is [${tensor.shape.join(', ')}]`,
    );
  };
  const missing: string[] = [];
  for (const slot of slots) {
    const tensor = tensors.get(nameOf(slot));
    const rows = (slot.role === 'output' ? tensors.get('token_embd.weight') : tensor)?.shape[0] ?? 0;
    if (tensor) check(tensor, shapeOf(slot, setting, rows));
    else if (slot.part === 'weight' && slot.role !== 'output') missing.push(quoted(nameOf(slot)));
  }
  const divisors = tensors.get('rope_freqs.weight');
  if (divisors) check(divisors, [pairs]);
  if (left.size > 0) throw cannotRun(label, `it has no place for ${someOf([...left.keys()].map(quoted), 3)}`);
  if (missing.length > 0) throw damaged(label, `it lacks ${someOf(missing, 3)}`);
}

/** `gguf` has GGUF's names and settings. `label` names it in messages. */
export function networkOf(gguf: Contents, label: string): Network {
  const name = String(gguf.metadata.get('general.architecture'));
  const architecture = RUNNABLE.find(({ ggufNames }) => ggufNames[0] === name);
  const kind = gguf.metadata.get('general.type') ?? 'model';
  if (kind !== 'model')
    throw new QuantscopeError('UNSUPPORTED', `Cannot run ${label}: its type is ${inWords(kind)}, not a whole model`);
  if (!architecture) {
    const known = [...new Set(RUNNABLE.map(({ ggufNames }) => ggufNames[0]))];
    throw cannotRun(label, `its architecture ${quoted(name)} is not one of ${known.join(', ')}`);
  }
  const reader = readerOf(gguf, name, label);
  const settings = settingsOf(reader, architecture);
  reader.finish();
  const tensors = new Map(gguf.tensors.filter(({ scaleOf }) => scaleOf === undefined).map((each) => [each.name, each]));
  // A file may claim any number of layers, but cannot have more than it has tensors.
  const slots = slotsOf(architecture, Math.min(settings.layers, tensors.size));
  checkTensors(tensors, slots, reader.setting, settings.rotated / 2, label);
  const isPoolingGuessed = settings.pooling > 0 && !reader.setting('pooling_type');
  return {
    settings: { ...settings, label, shapes: [...tensors].map(([key, { shape }]) => [key, ...matrixOf(shape)]) },
    tensors,
    context: reader.number('context_length'),
    vocabulary: tensors.get('token_embd.weight')?.shape[0] as number,
    width: reader.number('embedding_length'),
    inner: [...tensors.values()].reduce((most, { shape }) => Math.max(most, shape[1] ?? 0), 0),
    notices: isPoolingGuessed ? [`Nothing in ${label} says how to pool its tokens, so their mean is taken.`] : [],
  };
}
