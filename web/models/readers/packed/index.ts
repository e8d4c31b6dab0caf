// Finds the weights that a checkpoint stores as several arrays, and lists each as one tensor.
import { isRecord, sizeOf } from '../../../core/arguments.js';
import { elementBits } from '../../../core/format-table.js';
import { checkJsonSize } from '../../../core/storage/header.js';
import { quoted, someOf } from '../../limits.js';
import type { Contents } from '../../tensors/contents.js';
import { holdsReals } from '../../tensors/dtypes.js';
import type { StoredTensor } from '../../tensors/tensor.js';
import { inBatches } from '../reader.js';
import { bitsandbytes } from './bitsandbytes.js';
import { isFp8, smallFloats } from './floats.js';
import { gptqOrAwq } from './gptq.js';
import { compressedTensors } from './integers.js';
import { mlx } from './mlx.js';
import { type Checkpoint, Misfit, type Packing, type Settings, sibling } from './packing.js';

const PACKINGS: readonly Packing[] = [...bitsandbytes, gptqOrAwq, mlx, ...compressedTensors, ...smallFloats];

/** Before Transformers took them in, libraries kept their settings in files of their own. */
const OTHER_CONFIGS = ['quantize_config.json', 'quant_config.json', 'hf_quant_config.json'];

/** The last part of a name that goes with codes, in any library. Those of activations and caches do not. */
const PARAMETER = /scale|zero|absmax|biases|codebook|^_?(s|shifts?|scb|suh|svh|lut|g_idx)$/i;
const OF_ACTIVATIONS = /input|output|act|^[qkv]_scale$|^kv_/i;
const UNKNOWN = 'It is packed in a way that quantscope does not know.';

type ReadConfig = (name: string) => Promise<unknown>;

async function readSettings(readConfig: ReadConfig): Promise<Settings | undefined> {
  const config = await readConfig('config.json');
  const places = isRecord(config) ? [config, config.text_config].filter(isRecord) : [];
  const stated = places
    .flatMap((place) => [place.quantization, place.quantization_config, place.compression_config])
    .find(isRecord);
  if (stated) return stated;
  for (const name of OTHER_CONFIGS) {
    const other = await readConfig(name);
    if (isRecord(other)) return other;
  }
  return undefined;
}

/** Our own record, in a file that copies packed weights, of what their config said. */
export const PACKING_KEY = 'quantscope_packing';

function recordedSettings({ metadata }: Contents): Settings | undefined {
  const text = metadata.get(PACKING_KEY);
  if (typeof text !== 'string') return undefined;
  checkJsonSize(text, PACKING_KEY);
  try {
    const settings: unknown = JSON.parse(text);
    return isRecord(settings) ? settings : undefined;
  } catch {
    // The weights that need it then ask for the config.
    return undefined;
  }
}

/** With a dot at its end. A weight that is flattened into several arrays owns them all, however deep they lie. */
const moduleOf = (name: string): string => /^(?:.*\.)?weight\./s.exec(name)?.[0] ?? sibling(name, '');

const lastPart = (name: string) => name.slice(name.lastIndexOf('.') + 1);
const isParameter = ({ name }: StoredTensor) => PARAMETER.test(lastPart(name)) && !OF_ACTIVATIONS.test(lastPart(name));

/** Indices and masks are wider than 32 bits, or booleans, or have nothing beside them. */
const couldBeCodes = (tensor: StoredTensor): boolean =>
  tensor.shape.length > 1 &&
  tensor.dtype !== 'BOOL' &&
  !isParameter(tensor) &&
  (holdsReals(tensor) ? (elementBits(tensor.dtype) ?? 32) <= 8 : (elementBits(tensor.dtype) ?? 64) <= 32);

/** The parameters in the codes' own module. At the top level, only their names can tie two arrays together. */
function parametersBeside(codes: StoredTensor, modules: ReadonlyMap<string, StoredTensor[]>): StoredTensor[] {
  const module = moduleOf(codes.name);
  const beside = (modules.get(module) ?? []).filter(({ name }) => module !== '' || name.startsWith(codes.name));
  return [...beside, ...(modules.get(`${codes.name}.`) ?? [])];
}

/** `readConfig` gives the JSON of a file beside the model, if there is one. It is called only for packed weights. */
export async function unpackWeights(
  contents: Contents,
  readConfig: ReadConfig,
  signal?: AbortSignal,
): Promise<Contents> {
  const stored = new Map(contents.tensors.map((tensor) => [tensor.name, tensor]));
  const has = (name: string) => stored.has(name);
  const modules = new Map<string, StoredTensor[]>();
  for (const tensor of contents.tensors.filter(isParameter)) {
    const module = moduleOf(tensor.name);
    if (!modules.get(module)?.push(tensor)) modules.set(module, [tensor]);
  }
  const replaced = new Map<StoredTensor, StoredTensor>();
  const assumed = new Set<string>();
  let settings: Promise<Settings | undefined> | undefined;

  function claim(weight: StoredTensor, codes: StoredTensor, parts: readonly StoredTensor[]): void {
    replaced.set(codes, weight);
    for (const part of parts) if (!replaced.has(part)) replaced.set(part, { ...part, scaleOf: weight.name });
  }
  function giveUp(codes: StoredTensor, unreadable: string, parts: StoredTensor[] = []): void {
    // The shape of FP8 codes is the weight's own, so their values can still be counted.
    const weight = { ...codes, unreadable, ...(!isFp8(codes.dtype) && { entry: codes }) };
    claim(weight, codes, [...parts, ...parametersBeside(codes, modules)]);
  }
  async function unpack([codes, packing]: readonly [StoredTensor, Packing]): Promise<void> {
    const parts: StoredTensor[] = [];
    const checkpoint: Checkpoint = {
      signal,
      has,
      part(name) {
        const part = stored.get(name);
        if (part) parts.push(part);
        return part;
      },
      settings: () => (settings ??= Promise.resolve(recordedSettings(contents) ?? readSettings(readConfig))),
      assume: (notice) => assumed.add(notice),
    };
    try {
      const weight = await packing.unpack(codes, checkpoint);
      if (weight.name !== codes.name && has(weight.name))
        throw new Misfit('The file also has an unpacked weight of that name.');
      claim({ ...weight, entry: codes }, codes, parts);
    } catch (error) {
      if (!(error instanceof Misfit)) throw error;
      giveUp(codes, `It looks like ${packing.title}. ${error.message}`, parts);
    }
  }

  const candidates = contents.tensors.filter(
    ({ saved, shape, unreadable }) => !saved && !unreadable && sizeOf(shape) > 0,
  );
  const matched = candidates.flatMap((codes) => {
    const packing = PACKINGS.find(({ match }) => match(codes, has));
    return packing ? [[codes, packing] as const] : [];
  });
  await inBatches(matched, unpack);
  for (const codes of candidates.filter((tensor) => !replaced.has(tensor) && couldBeCodes(tensor))) {
    if (parametersBeside(codes, modules).some((part) => !replaced.has(part) || !holdsReals(codes)))
      giveUp(codes, UNKNOWN);
  }

  const tensors = contents.tensors.map((tensor) => replaced.get(tensor) ?? tensor);
  const unpacked = tensors.filter(({ view }) => view);
  const types = someOf([...new Set(unpacked.map(({ dtype }) => dtype))]);
  const names = someOf(
    unpacked.map(({ name }) => quoted(name)),
    2,
  );
  const notices = unpacked.length > 0 ? [`Weights in ${types} are decoded with their scales: ${names}.`] : [];
  const bare = tensors.filter(
    ({ dtype, view, unreadable, scaleOf }) => isFp8(dtype) && !view && !unreadable && !scaleOf,
  );
  if (bare.length > 0 && unpacked.some(({ dtype }) => isFp8(dtype))) {
    const some = someOf(
      bare.map(({ name }) => quoted(name)),
      2,
    );
    notices.push(`Unlike the other FP8 weights, these have no scale here, and may be far too large: ${some}.`);
  }
  return { ...contents, tensors, packing: await settings, notices: [...contents.notices, ...notices, ...assumed] };
}
