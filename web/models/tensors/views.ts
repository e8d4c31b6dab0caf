// Computes the values of a tensor that is a view of others, a band at a time.
import { loadModelsEngine, type ModelsEngine } from '../../core/engine/models-engine.js';
import { keepCursors } from '../sources/cursors.js';
import { gather } from '../sources/read.js';
import { readArranged } from './byte-order.js';
import {
  FIELD_ORDERS,
  type FieldsView,
  leavesOf,
  OPERATIONS,
  type PatchesView,
  type ReorderedView,
  type Span,
  type StoredTensor,
  type View,
} from './tensor.js';

/** How a view reads its sources, which may be views themselves. */
export interface SourceReader {
  /** The most values in one piece. */
  pieceValues: number;
  signal?: AbortSignal;
  /** A piece may be changed, and is valid until the next is asked for. */
  pieces(tensor: StoredTensor, ...spans: Span[]): AsyncGenerator<Float32Array>;
  values(tensor: StoredTensor, span?: Span): Promise<Float32Array>;
}

/** The codes and scales of this many values are fetched at once: few requests, and little memory. */
const BAND_VALUES = 2 ** 24;
/** For reordering: a run this long is worth a request of its own, and shorter ones are fetched this many values at a time. */
const LONG_RUN = 2 ** 15;
const FETCHED_VALUES = 2 ** 21;

function* cut([start, end]: Span, most: number): Generator<Span> {
  for (let first = start; first < end; first += most) yield [first, Math.min(first + most, end)];
}

async function* unpack(engine: ModelsEngine, view: FieldsView, band: Span, reader: SourceReader) {
  const [packed, table] = view.sources;
  const layout = [FIELD_ORDERS.indexOf(view.order), view.bits, view.columns, view.rowBytes];
  const needed = (span: Span) => engine.call((wasm) => wasm.bytesNeeded(layout, ...span)) as Span;
  const [base, end] = needed(band);
  const length = Math.min(end, packed.byteLength) - base;
  const bytes = await gather(readArranged(packed, [[base, length]], 2 ** 22, reader.signal), new Uint8Array(length));
  const levels = await reader.values(table);
  const buffer = new Float32Array(Math.min(reader.pieceValues, band[1] - band[0]));
  for (const span of cut(band, buffer.length)) {
    const [from, to] = needed(span);
    const values = buffer.subarray(0, span[1] - span[0]);
    engine.call((wasm) => wasm.unpackFields(layout, bytes.subarray(from - base, to - base), levels, span[0], values));
    yield values;
  }
}

async function* combine(engine: ModelsEngine, view: PatchesView, band: Span, reader: SourceReader) {
  const [source, operands, indices] = view.sources;
  const layout = [view.columns, view.period, ...view.patch];
  const operation = OPERATIONS.indexOf(view.operation);
  const needed = (span: Span) => engine.call((wasm) => wasm.scalesNeeded(layout, ...span)) as Span;
  const held = needed(band);
  const scales = await reader.values(operands, held);
  const groups = indices ? await reader.values(indices) : new Float32Array();
  let [first] = band;
  for await (const values of reader.pieces(source, band)) {
    const [from, to] = needed([first, first + values.length]);
    const own = scales.subarray(from - held[0], to - held[0]);
    engine.call((wasm) => wasm.applyScales(layout, operation, own, groups, first, values));
    first += values.length;
    yield values;
  }
}

/** Where the values of a span lie in the source, run by run. */
function* runsOf({ outer, inner, run }: ReorderedView, [start, end]: Span): Generator<Span> {
  for (let position = start; position < end; ) {
    const index = Math.floor(position / run);
    const within = index % (outer * inner);
    const from = (index - within + (within % outer) * inner + Math.floor(within / outer)) * run + (position % run);
    const length = Math.min(run - (position % run), end - position);
    yield [from, from + length];
    position += length;
  }
}

async function* reorder(view: ReorderedView, band: Span, reader: SourceReader) {
  const [source] = view.sources;
  if (view.outer === 1 || view.inner === 1) return yield* reader.pieces(source, band);
  if (view.run >= LONG_RUN) return yield* reader.pieces(source, ...runsOf(view, band));
  // Short runs would each cost a request, so the groups that they are shuffled within are fetched whole.
  const group = view.outer * view.inner * view.run;
  const buffer = new Float32Array(Math.min(reader.pieceValues, band[1] - band[0]));
  let [held, heldAt]: [Float32Array, number] = [new Float32Array(), 0];
  for (const span of cut(band, buffer.length)) {
    if (span[1] > heldAt + held.length) {
      heldAt = span[0] - (span[0] % group);
      const end = Math.min(Math.max(span[1], heldAt + FETCHED_VALUES), band[1]);
      held = await reader.values(source, [heldAt, Math.ceil(end / group) * group]);
    }
    let filled = 0;
    for (const [from, to] of runsOf(view, span)) {
      buffer.set(held.subarray(from - heldAt, to - heldAt), filled);
      filled += to - from;
    }
    yield buffer.subarray(0, filled);
  }
}

export async function* readView(
  view: View,
  spans: readonly Span[],
  reader: SourceReader,
): AsyncGenerator<Float32Array> {
  const engine = await loadModelsEngine();
  // In a worker there is no model to keep the sources' places from one band to the next.
  const reading = new AbortController();
  keepCursors(view.sources.flatMap(leavesOf), reading.signal);
  try {
    for (const band of spans.flatMap((span) => [...cut(span, BAND_VALUES)])) {
      if (view.kind === 'reordered') yield* reorder(view, band, reader);
      else yield* view.kind === 'fields' ? unpack(engine, view, band, reader) : combine(engine, view, band, reader);
    }
  } finally {
    reading.abort();
  }
}
