// Writes an ONNX model again with quantized weights. The code that rewrites the graph is loaded when it is first needed.
import { QuantscopeError } from '../../../core/errors.js';
import { quoted, someOf } from '../../limits.js';
import { contentsOf } from '../../tensors/contents.js';
import { holdsReals } from '../../tensors/dtypes.js';
import type { OnnxGraph, Weight } from '../../tensors/onnx-graph.js';
import type { Model } from '../../types/model.js';
import type { Choice, StreamOptions, Writer } from '../writer.js';
import { bytesIn, CONVOLUTION_SCHEME, has, heldAs, suitsOnnx } from './schemes.js';

/** The most that a protocol buffer can take. */
const MOST_BYTES = 2 ** 31 - 1;
/** ONNX Runtime loads none that is older. */
const LEAST_OPSET = 7;
/** A kept tensor of fewer bytes is not worth a word. */
const NOTED_BYTES = 4096;

const streaming = () => import('./stream.js');

function graphOf(model: Model): OnnxGraph {
  const { onnx } = contentsOf(model);
  if (!onnx) {
    throw new QuantscopeError(
      'UNSUPPORTED',
      "ONNX output needs one ONNX file as its source, since it keeps that file's graph. Name the .onnx file, which is " +
        "often in the model's folder onnx/, or export one with Optimum or torch.onnx.export",
    );
  }
  const opset = onnx.opsets.get('') ?? 0;
  if (opset >= LEAST_OPSET) return onnx;
  const problem = `has opset ${opset} of ONNX's operators, but ONNX Runtime needs ${LEAST_OPSET} or later`;
  throw new QuantscopeError('UNSUPPORTED', `${onnx.location.name} ${problem}`);
}

/** The matrices that stay as they are, by reason. */
function warnings(model: Model): string[] {
  const { weights } = graphOf(model);
  const kept = new Map<string, { names: string[]; bytes: number }>();
  for (const tensor of contentsOf(model).tensors) {
    const { name, shape, byteLength, scaleOf } = tensor;
    const { obstacle } = weights.get(name) ?? {};
    if (!obstacle || shape.length < 2 || byteLength < NOTED_BYTES || scaleOf || !holdsReals(tensor)) continue;
    const group = kept.get(obstacle) ?? { names: [], bytes: 0 };
    kept.set(obstacle, group);
    group.names.push(quoted(name));
    group.bytes += byteLength;
  }
  return [...kept].map(
    ([obstacle, { names, bytes }]) =>
      `Weights of ${bytes.toLocaleString('en')} bytes stay as they are, since ${obstacle}: ${someOf(names, 2)}.`,
  );
}

const PLAIN_BUILD =
  "The file uses GatherBlockQuantized, which ONNX Runtime Web's build for WebGPU cannot run on the processor. " +
  "Transformers.js loads that build in browsers: the manual's page on ONNX has the two lines that choose the plain one.";

function routineNotices({ weights }: OnnxGraph, choices: readonly Choice[]): string[] {
  const quantized = choices.flatMap(({ name, scheme }) => (scheme === 'keep' ? [] : (weights.get(name) ?? [])));
  const inputs = quantized.filter(({ value }) => value.input).length;
  return [
    ...(inputs > 0
      ? [`The quantized weights are no longer optional inputs of the graph, as ${inputs} of them were.`]
      : []),
    ...(quantized.some((weight) => has(weight, 'table')) ? [PLAIN_BUILD] : []),
  ];
}

const bytesOf = async (model: Model, choices: readonly Choice[]) =>
  (await (await streaming()).layOut(model, choices)).bytes;

async function size(model: Model, choices: readonly Choice[], { onNotice }: StreamOptions): Promise<number> {
  for (const notice of routineNotices(graphOf(model), choices)) onNotice?.(notice, true);
  const bytes = await bytesOf(model, choices);
  if (bytes <= MOST_BYTES) return bytes;
  throw new QuantscopeError(
    'LIMIT_EXCEEDED',
    `The ONNX file would take ${bytes} bytes, but one holds at most ${MOST_BYTES}, and quantscope writes no external ` +
      'data. Choose fewer bits, or a size of 2 GB or less',
  );
}

export const onnxWriter: Writer = {
  title: 'ONNX',
  // From 4.2 to 8.5 bits. Scales in f16 serve a graph of either type. A search would gain under 0.5 dB, in 30 times the time.
  ladder: [
    ...[128, 64, 32, 16].map((block) => `uint4:block=${block},scale=f16`),
    ...[128, 32].map((block) => `int8:block=${block},scale=f16`),
    CONVOLUTION_SCHEME,
  ],
  mostBytes: MOST_BYTES,
  checkSource: warnings,
  stores: suitsOnnx,
  checkScheme() {},
  heldAs: (engine, model, tensor, scheme) => heldAs(engine, graphOf(model), tensor, scheme),
  sizing: (model) => ({
    footprint: ({ name, shape }, { scheme, bytes }) =>
      scheme === 'keep' ? bytes : bytesIn(graphOf(model).weights.get(name) as Weight, shape, scheme),
    fileBytes: (choices) => bytesOf(model, choices()),
  }),
  size,
  async *stream(model, choices, options) {
    await size(model, choices, options);
    yield* (await streaming()).stream(model, choices, options);
  },
};
