// Checks that a model has exactly the tensors that its architecture and its settings call for.
import type { Role } from '../architectures/architecture.js';
import { damaged, quoted, someOf } from '../limits.js';
import { checkReadable } from '../tensors/chunks.js';
import { holdsReals } from '../tensors/dtypes.js';
import type { StoredTensor } from '../tensors/tensor.js';
import { cannotConvert } from './folder.js';
import type { Convertible } from './settings.js';
import {
  compareSlots,
  convertedShape,
  nameOf,
  type SettingOf,
  type Slot,
  shapeOf,
  slotOf,
  unwrapped,
} from './tensors.js';

export interface Placed {
  tensor: StoredTensor;
  slot: Slot;
}

const UNBIASED: readonly Role[] = ['token_embd', 'token_types', 'position_embd', 'output'];
/** What a packed checkpoint stores for its activations and its cache, which llama.cpp keeps in floats. */
const ACTIVATION_SCALE =
  /\.(input_(global_)?scale|(input|output)_zero_point|output_scale|[qkv]v?_scale|scale_input|qscale_act)$/;

export const isActivationScale = ({ name }: StoredTensor): boolean => ACTIVATION_SCALE.test(name);

/** Without the head. Each is named as the source would name it, for messages. */
function* neededSlots(
  { model, layers, layer, conversion: { biases } }: Convertible,
  count: number,
): Generator<[Slot, string]> {
  function* partsOf(stem: string, role: Role, index?: number): Generator<[Slot, string]> {
    yield [{ role, layer: index, part: 'weight' }, `${stem}.weight`];
    const isBiased = biases === 'all' ? !UNBIASED.includes(role) : biases !== 'optional' && biases.includes(role);
    if (isBiased) yield [{ role, layer: index, part: 'bias' }, `${stem}.bias`];
  }
  for (const [stem, role] of Object.entries(model)) if (role !== 'output') yield* partsOf(stem, role);
  for (let index = 0; index < count; index++) {
    for (const [stem, role] of Object.entries(layer)) yield* partsOf(`${layers}.${index}.${stem}`, role, index);
  }
}

function checkShape(
  { tensor, slot }: Placed,
  architecture: Convertible,
  setting: SettingOf,
  vocabulary?: number,
): void {
  checkReadable(tensor);
  if (!holdsReals(tensor)) throw cannotConvert(`tensor ${quoted(tensor.name)} holds integers, with no scales`);
  const shape = convertedShape(tensor, slot, architecture);
  const wanted = shapeOf(slot, setting, (slot.role === 'output' ? vocabulary : shape[0]) ?? 0);
  if (shape.join() === wanted.join()) return;
  throw damaged(
    'config.json',
    `it is not this model's: it gives ${quoted(tensor.name)} the shape [${wanted.join(', ')}], but that is [${shape.join(', ')}]`,
  );
}

/** The tensors to convert, in GGUF's usual order. */
export function takeInventory(tensors: readonly StoredTensor[], architecture: Convertible, setting: SettingOf) {
  const { buffers, leftOut, biases } = architecture.conversion;
  const layers = Number(setting('block_count'));
  const wanted = tensors.filter(
    (tensor) =>
      tensor.scaleOf === undefined && !tensor.incidental && !buffers?.test(tensor.name) && !isActivationScale(tensor),
  );
  const kept = wanted.filter(({ name }) => !leftOut?.[0].test(unwrapped(name)));
  const unreadable = kept.find((tensor) => tensor.unreadable);
  if (unreadable) checkReadable(unreadable);

  const byName = new Map<string, Placed>();
  const leftovers: string[] = [];
  for (const tensor of kept) {
    const slot = slotOf(tensor.name, architecture);
    if (slot && !byName.has(nameOf(slot))) byName.set(nameOf(slot), { tensor, slot });
    else leftovers.push(tensor.name);
  }
  const needed = new Set(['output.weight']);
  const missing: string[] = [];
  // A config may claim any number of layers, but there cannot be more than there are tensors.
  for (const [slot, name] of neededSlots(architecture, Math.min(layers, kept.length))) {
    needed.add(nameOf(slot));
    if (!byName.has(nameOf(slot))) missing.push(name);
  }
  for (const [name, { tensor, slot }] of byName) {
    const weight = byName.get(nameOf({ ...slot, part: 'weight' }))?.tensor;
    // A bias without its weight is not at fault: the weight is reported as missing.
    const isOptional = biases === 'optional' && (slot.layer ?? layers) < layers && weight?.shape.length !== 1;
    if (!needed.has(name) && !isOptional) leftovers.push(tensor.name);
  }
  const family = architecture.ggufNames[0];
  if (leftovers.length > 0) {
    throw cannotConvert(`a ${family} model of ${layers} layers has no place for ${someOf(leftovers.map(quoted), 3)}`);
  }
  if (missing.length > 0)
    throw damaged(
      'The model',
      `it lacks ${someOf(missing.map(quoted), 3)}. Is a shard missing, or is config.json another model's?`,
    );
  const placed = [...byName.values()].sort((a, b) => compareSlots(a.slot, b.slot));
  for (const each of placed) checkShape(each, architecture, setting, placed[0]?.tensor.shape[0]);
  return { placed, notices: leftOut && kept.length < wanted.length ? [`Left out ${leftOut[1]}.`] : [] };
}
