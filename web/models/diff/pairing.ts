// Finds each tensor's counterpart in the other model, and brings the two to one order.
import { sizeOf } from '../../core/arguments.js';
import { MODEL_ROLES } from '../architectures/architecture.js';
import { identify } from '../architectures/table.js';
import { isActivationScale } from '../convert/inventory.js';
import { CONVERTIBLE, type Convertible } from '../convert/settings.js';
import { convertedShape, convertTensor, nameOf, shapeOf, slotOf } from '../convert/tensors.js';
import { reordered, transposed } from '../tensors/compose.js';
import type { Contents } from '../tensors/contents.js';
import { holdsReals, isQuantized } from '../tensors/dtypes.js';
import type { StoredTensor } from '../tensors/tensor.js';

/** The original's, then the other's. */
export type Both<T> = [T, T];
export const SIDES: Both<string> = ['the original', 'the other model'];
export const both = <T, U>([a, b]: Both<T>, map: (item: T, side: 0 | 1) => U): Both<U> => [map(a, 0), map(b, 1)];

export interface Side {
  stored: StoredTensor;
  /** The same values, in the pair's order. */
  values: StoredTensor;
  /** Set if their rows are the stored columns. */
  turned?: boolean;
  /** Set if a constant has been added to them. */
  shifted?: boolean;
}

export interface Pair {
  sides: Both<Side>;
  /** Set if the pairing or the order is a guess, which only the values can confirm. */
  guessed?: boolean;
  tied?: true;
  /** Set if only the first rows of the longer one are compared. */
  cut?: true;
  /** Set if their shapes cannot be made to agree. */
  misshapen?: true;
  /** For square matrices of which one was transposed: the two as they are stored. The closer of the two pairs counts. */
  rival?: Pair;
}

const asStored = (stored: StoredTensor): Side => ({ stored, values: stored });
const architectureOf = ({ gguf, metadata }: Contents) => gguf && metadata.get('general.architecture');
/** Axes of length 1 do not change the order, and GGUF drops some. */
const squeezed = ({ shape }: StoredTensor) => shape.filter((size) => size !== 1).join();
const roleOf = ({ name }: StoredTensor) => identify(name).role;

/** The pairs whose key is that of exactly one tensor on each side. */
function sharingKey(tensors: Both<StoredTensor[]>, keyOf: (tensor: StoredTensor, side: 0 | 1) => string | undefined) {
  const [originals, others] = both(tensors, (list, side) => {
    const byKey = new Map<string, StoredTensor | undefined>();
    for (const tensor of list) {
      const key = keyOf(tensor, side);
      if (key !== undefined) byKey.set(key, byKey.has(key) ? undefined : tensor);
    }
    return byKey;
  });
  return [...originals].flatMap(([key, original]): Both<StoredTensor>[] => {
    const other = others.get(key);
    return original && other ? [[original, other]] : [];
  });
}

/** Old checkpoints call a norm's parameters gamma and beta. */
const modernName = ({ name }: StoredTensor) => name.replace(/\.gamma$/, '.weight').replace(/\.beta$/, '.bias');
const MOST_PARTS = 16;

/** The last `count` parts of the name, unless that would drop a layer's number. */
function ending(tensor: StoredTensor, count: number): string | undefined {
  const parts = modernName(tensor).split('.');
  const fits = parts.length >= count && !parts.slice(0, -count).some((part) => /^\d+$/.test(part));
  return fits ? parts.slice(-count).join('.') : undefined;
}

/** llama.cpp's name for a tensor of an architecture that we do not know, going by the names of those that we do. */
function likelyGgufName({ name }: StoredTensor): string | undefined {
  const [, stem, part] = /^(.*)\.(weight|bias)$/.exec(name) ?? [];
  const { role, layer, inLayers, expert } = identify(`${stem}.weight`);
  if (!part || !role || expert !== undefined) return undefined;
  const isInPlace = MODEL_ROLES.some((other) => other === role) ? layer === undefined : inLayers;
  return isInPlace ? nameOf({ role, layer, part: part as 'weight' | 'bias' }) : undefined;
}

/** The tensor in GGUF's order, or undefined if the GGUF's settings do not describe it. */
function inGgufOrder(stored: StoredTensor, architecture: Convertible, gguf: Contents): Side | undefined {
  const setting = (key: string) => gguf.metadata.get(`${architecture.ggufNames[0]}.${key}`);
  const slot = slotOf(stored.name, architecture);
  if (!slot || stored.unreadable) return undefined;
  const shape = convertedShape(stored, slot, architecture);
  if (shape.join() !== shapeOf(slot, setting, shape[0] ?? 0).join()) return undefined;
  return {
    stored,
    values: { ...convertTensor(stored, slot, architecture, setting), name: stored.name },
    turned: shape !== stored.shape,
    shifted: architecture.conversion.gainOffset !== undefined && shape.length === 1,
  };
}

/** Whether these are matrices as stored, and each has the other's shape reversed. */
function couldBeTransposed({ sides }: Pair): boolean {
  const [a, b] = both(sides, ({ values }) => values.shape);
  const areAsStored = sides.every(({ stored, values }) => stored === values && !stored.unreadable);
  return areAsStored && a.length === 2 && !a.includes(1) && a.join() === b.toReversed().join();
}

function withOneTransposed(pair: Pair): Pair {
  // A quantized side keeps its rows, which its groups run along.
  const side = isQuantized(pair.sides[0].stored) ? 1 : 0;
  const { stored } = pair.sides[side];
  const [rows = 1, columns = 1] = stored.shape;
  const isDense = !isQuantized(stored) && !stored.view;
  const values = isDense ? transposed(stored) : reordered(stored, [columns, rows], rows, columns, 1);
  return { ...pair, sides: pair.sides.with(side, { stored, values, turned: true }) as Both<Side>, guessed: true };
}

/** Packing GPT-2 transposes its layers. A square matrix does not show that, so it may follow the others of its layer. */
function withTransposes(pairs: Pair[]): Pair[] {
  const isSquare = ({ sides: [{ stored }] }: Pair) => stored.shape[0] === stored.shape[1];
  const layerOf = ({ sides: [{ stored }] }: Pair) => {
    const { stack, layer } = identify(stored.name);
    return layer === undefined ? stored.name : `${stack}.${layer}`;
  };
  const layers = new Set(pairs.filter((pair) => couldBeTransposed(pair) && !isSquare(pair)).map(layerOf));
  return pairs.map((pair) => {
    if (!couldBeTransposed(pair) || !layers.has(layerOf(pair))) return pair;
    return { ...withOneTransposed(pair), ...(isSquare(pair) && { rival: pair }) };
  });
}

function withOneShape(pair: Pair): Pair {
  const { sides } = pair;
  const [a, b] = both(sides, ({ values }) => values);
  if (a.unreadable || b.unreadable) return pair;
  const isByToken = sides.some(({ stored }) => ['token_embd', 'output'].includes(roleOf(stored) ?? ''));
  if (squeezed(a) === squeezed(b)) return pair;
  if (sizeOf(a.shape) === sizeOf(b.shape)) return { ...pair, guessed: true };
  const rows = Math.min(a.shape[0] ?? 0, b.shape[0] ?? 0);
  if (!isByToken || rows === 0 || a.shape.slice(1).join() !== b.shape.slice(1).join()) {
    return { ...pair, misshapen: true };
  }
  const cut = (side: Side) => ({ ...side, values: reordered(side.values, a.shape.with(0, rows), 1, 1, 1) });
  return { ...pair, sides: both(sides, cut), cut: true };
}

/** Tensors that hold no weights: a runtime works them out, so files differ in whether they store them. */
export const isBuffer = ({ name, incidental }: StoredTensor): boolean =>
  incidental || name === 'rope_freqs.weight' || CONVERTIBLE.some(({ conversion }) => conversion.buffers?.test(name));

export interface Pairing {
  /** In the original's order. */
  pairs: Pair[];
  unpaired: Both<StoredTensor[]>;
  /** Whether there is a reason for this tensor to be on one side only, which leaves the models the same. */
  isSpare(tensor: StoredTensor): boolean;
  notices: string[];
}

export function pairTensors(models: Both<Contents>): Pairing {
  const all = both(models, ({ tensors }) => tensors.filter(({ scaleOf }) => scaleOf === undefined));
  let unpaired = all;
  const pairs: Pair[] = [];
  const notices: string[] = [];
  function add(found: Pair[]): void {
    // A guess that the shapes speak against is no pair.
    const kept = withTransposes(found)
      .map(withOneShape)
      .filter(({ guessed, misshapen }) => !(guessed && misshapen));
    for (const pair of kept) {
      // Integers against floats may be codes without their scales.
      const [a, b] = both(pair.sides, ({ stored }) => holdsReals(stored));
      pairs.push(a === b ? pair : { ...pair, guessed: true, rival: pair.rival && { ...pair.rival, guessed: true } });
    }
    unpaired = both(unpaired, (list, side) => {
      const taken = new Set(kept.map(({ sides }) => sides[side].stored));
      return list.filter((tensor) => !taken.has(tensor));
    });
  }

  const families = both(models, architectureOf);
  const guessed = families.every(Boolean) && families[0] !== families[1];
  add(sharingKey(unpaired, ({ name }) => name).map((found) => ({ sides: both(found, asStored), guessed })));

  const ggufSide = models[0].gguf ? 0 : 1;
  const isMixed = !models[0].gguf !== !models[1].gguf;
  const architecture = isMixed ? CONVERTIBLE.find(({ ggufNames }) => ggufNames[0] === families[ggufSide]) : undefined;
  const byGgufName = (nameIn: (tensor: StoredTensor) => string | undefined) =>
    sharingKey(unpaired, (tensor, side) => (side === ggufSide ? tensor.name : nameIn(tensor)));
  if (architecture) {
    const named = byGgufName(({ name }) => {
      const slot = slotOf(name, architecture);
      return slot && nameOf(slot);
    });
    const arrange = (found: Both<StoredTensor>): Pair => {
      const sides = both(found, asStored);
      const source = inGgufOrder(found[1 - ggufSide] as StoredTensor, architecture, models[ggufSide]);
      if (source) return { sides: sides.with(1 - ggufSide, source) as Both<Side> };
      return { sides, guessed: !withOneShape({ sides }).misshapen };
    };
    add(named.map(arrange));
  }
  if (isMixed) {
    const before = pairs.length;
    add(byGgufName(likelyGgufName).map((found) => ({ sides: both(found, asStored), guessed: true })));
    if (pairs.length > before && !architecture) {
      notices.push(
        "How llama.cpp orders this architecture's rows is not known. Tensors were paired by their roles, and compared as they are stored.",
      );
    }
  }
  for (let count = MOST_PARTS; count >= 2; count--) {
    const found = sharingKey(unpaired, (tensor) => ending(tensor, count));
    // It is a guess unless one name is all of the ending: `encoder.norm` may not be `decoder.norm`.
    const isWhole = (tensor: StoredTensor) => ending(tensor, count) === modernName(tensor);
    add(found.map((each) => ({ sides: both(each, asStored), guessed: guessed || isMixed || !each.some(isWhole) })));
  }

  for (const side of [0, 1] as const) {
    const withRole = (tensors: StoredTensor[], role: string) =>
      tensors.filter((tensor) => roleOf(tensor) === role && tensor.name.endsWith('.weight'));
    const opposite = all[1 - side] as StoredTensor[];
    const [heads, embeddings] = [withRole(unpaired[side], 'output'), withRole(opposite, 'token_embd')];
    if (heads.length !== 1 || embeddings.length !== 1 || withRole(opposite, 'output').length > 0) continue;
    const found = (side === 0 ? [...heads, ...embeddings] : [...embeddings, ...heads]) as Both<StoredTensor>;
    add([{ sides: both(found, asStored), guessed: true, tied: true }]);
  }

  // An export to ONNX leaves out the same parts as a conversion, such as BERT's pooler.
  const leaving = CONVERTIBLE.filter((each) => each === architecture || !models[0].onnx !== !models[1].onnx);
  const places = new Map(all[0].map((tensor, index) => [tensor, index]));
  const placeOf = ({ sides }: Pair) => places.get(sides[0].stored) as number;
  return {
    pairs: pairs.sort((a, b) => placeOf(a) - placeOf(b)),
    unpaired,
    isSpare: (tensor) =>
      isBuffer(tensor) ||
      isActivationScale(tensor) ||
      leaving.some(({ conversion }) => conversion.leftOut?.[0].test(tensor.name)),
    notices,
  };
}
