// The bytes of an ONNX file, from the parts that the rewriting gives.
import { Assembly } from '../../../core/assembly.js';
import { loadModelsEngine, type ModelsEngine } from '../../../core/engine/models-engine.js';
import { QuantscopeError } from '../../../core/errors.js';
import { packPart, storedForm } from '../../../core/storage/entries.js';
import type { Packed } from '../../../core/types.js';
import { quoted } from '../../limits.js';
import type { Extent } from '../../sources/location.js';
import { readRanges } from '../../sources/read.js';
import { FileWindow } from '../../sources/window.js';
import { contentsOf } from '../../tensors/contents.js';
import type { OnnxGraph, Weight } from '../../tensors/onnx-graph.js';
import { FIELD_ORDERS } from '../../tensors/tensor.js';
import type { Model } from '../../types/model.js';
import type { EncodedPiece } from '../pieces.js';
import { encodeFile, inStreamingOrder } from '../rounded.js';
import type { Choice, EncodeOptions } from '../writer.js';
import { type Chosen, rewrite } from './rewrite.js';
import { blocksOf, has } from './schemes.js';
import { lengthOf, type Pending } from './splice.js';

const PIECE_BYTES = 2 ** 22;

export async function layOut(model: Model, choices: readonly Choice[], { calibrator }: EncodeOptions = {}) {
  const { tensors, onnx } = contentsOf(model);
  const { weights } = onnx as OnnxGraph;
  const engine = await loadModelsEngine();
  const chosen = tensors.flatMap((tensor, index): Chosen[] => {
    const scheme = choices[index]?.scheme ?? 'keep';
    return scheme === 'keep' ? [] : [{ tensor, scheme, weight: weights.get(tensor.name) as Weight }];
  });
  const ordered = inStreamingOrder(chosen, ({ tensor }) => tensor.name, calibrator);
  const parts = rewrite(engine, onnx as OnnxGraph, ordered);
  return { engine, chosen, parts, bytes: lengthOf(parts) };
}

/** One array of an encoded weight, as its operator takes it. Codes are unsigned there, so signed ones are offset. */
function* arrayOf(
  engine: ModelsEngine,
  { tensor, weight, scheme }: Chosen,
  packed: Packed,
  array: Pending['array'],
): Generator<Uint8Array> {
  const form = storedForm(engine, tensor.name, scheme, tensor.shape);
  const part = { codes: 'data', scales: 'scales', zeros: 'zeroPoints' }[array];
  const bytes = packPart(engine, form, form.entries.find((entry) => entry.part === part) as never, packed);
  if (array === 'scales' || has(weight, 'convolution')) return yield bytes;
  const { rows, bits, signed, ...layout } = blocksOf(weight, tensor.shape, scheme);
  const [columns, rowBytes] = array === 'codes' ? [layout.columns, layout.rowBytes] : [layout.blocks, layout.zeroBytes];
  const fields = [FIELD_ORDERS.indexOf('lowFirst'), bits, columns, rowBytes];
  // An even number of rows ends on a byte.
  const step = 2 * Math.ceil(PIECE_BYTES / rowBytes / 2);
  const byteAt = (row: number) => (row * columns * bits) / 8;
  for (let first = 0; first < rows; first += step) {
    const band = bytes.subarray(byteAt(first), byteAt(first + step));
    yield engine.call((wasm) =>
      wasm.spreadRows(fields, band, Math.min(step, rows - first), signed ? 2 ** (bits - 1) : 0),
    );
  }
}

/** The next tensor, whole. */
async function assemble(engine: ModelsEngine, { tensor, scheme }: Chosen, pieces: AsyncGenerator<EncodedPiece>) {
  const { layout } = storedForm(engine, tensor.name, scheme, tensor.shape);
  const assembly = new Assembly(layout, new Uint8Array(layout.data));
  for (let last = false; !last; ) {
    const step = (await pieces.next()).value as EncodedPiece;
    assembly.add(step.piece);
    last = step.last;
  }
  return assembly.finish();
}

export async function* stream(model: Model, choices: readonly Choice[], options: EncodeOptions) {
  const { signal } = options;
  const { engine, chosen, parts } = await layOut(model, choices, options);
  const { location } = contentsOf(model).onnx as OnnxGraph;
  const window = new FileWindow(location, signal);
  async function* copy({ location: file, offset, length }: Extent): AsyncGenerator<Uint8Array> {
    if (file === location && length < PIECE_BYTES) return yield new Uint8Array(await window.read(offset, length));
    for await (const bytes of readRanges(file, [[offset, length]], PIECE_BYTES, signal)) yield new Uint8Array(bytes);
  }
  const byName = new Map(chosen.map((each) => [each.tensor.name, each]));
  const order = parts.flatMap((part) => ('array' in part && part.array === 'codes' ? part.name : []));
  const wanted = order.map((name) => ({ name, scheme: (byName.get(name) as Chosen).scheme }));
  const pieces = encodeFile(model, wanted, options);
  try {
    let packed: Packed = { data: new Uint8Array() };
    for (const part of parts) {
      if (part instanceof Uint8Array) yield part;
      else if ('location' in part) yield* copy(part);
      else {
        const weight = byName.get(part.name) as Chosen;
        if (part.array === 'codes') packed = await assemble(engine, weight, pieces);
        const made = [...arrayOf(engine, weight, packed, part.array)];
        if (lengthOf(made) !== part.length) {
          const problem = `took ${lengthOf(made)} bytes rather than ${part.length}`;
          throw new QuantscopeError('INTERNAL', `The ${part.array} of ${quoted(part.name)} ${problem}`);
        }
        yield* made;
      }
    }
    // Its end reports the last of the progress.
    await pieces.next();
  } finally {
    await pieces.return(undefined);
  }
}
