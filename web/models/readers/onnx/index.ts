// One ONNX file, with any external data beside it.
import { QuantscopeError } from '../../../core/errors.js';
import { checkLimit, MAX_ONNX_TEXT_BYTES, MAX_SHARDS, quoted, someOf } from '../../limits.js';
import type { Input, Location } from '../../sources/location.js';
import type { Contents } from '../../tensors/contents.js';
import type { OnnxGraph } from '../../tensors/onnx-graph.js';
import type { Context } from '../reader.js';
import { GraphReader } from './graph.js';
import { roundsActivations } from './operators.js';
import { MODEL, OPSET } from './schema.js';
import { TensorReader } from './stored.js';
import { listTensors } from './tensors.js';
import { Wire, type WireField } from './wire.js';

/** `find` refuses a name that leads out of the model's folder. */
function dataFinder(input: Input, context: Context) {
  const found = new Map<string, Location>();
  return async (name: string): Promise<Location> => {
    const location = found.get(name) ?? (await context.find(input, name))?.location;
    if (!location) {
      const advice = input.location.kind === 'path' || input.url ? 'Put it beside the model' : 'Open the two together';
      throw new QuantscopeError(
        'NOT_FOUND',
        `${input.location.name}: its data file ${quoted(name)} is missing. ${advice}`,
      );
    }
    checkLimit(input.location.name, found.set(name, location).size, MAX_SHARDS, 'data files');
    return location;
  };
}

async function readOpset(wire: Wire, message: WireField): Promise<[domain: string, version: number]> {
  const opset: [string, number] = ['', 0];
  for await (const field of wire.fields(message)) {
    if (field.number === OPSET.domain) opset[0] = (await wire.text(field)).replace(/^ai\.onnx$/, '');
    else if (field.number === OPSET.version) opset[1] = field.value;
  }
  return opset;
}

/** The sentence, if there are any names. */
const about = (names: readonly string[], sentence: (listed: string) => string): string[] =>
  names.length > 0 ? [sentence(someOf(names.map(quoted), 2))] : [];

export async function openOnnx(input: Input, context: Context): Promise<Contents> {
  const { location } = input;
  const wire = new Wire(location, context.signal);
  const stored = new TensorReader(wire, dataFinder(input, context));
  const graph = new GraphReader(wire, stored);
  const metadata: Contents['metadata'] = new Map();
  const opsets: OnnxGraph['opsets'] = new Map();
  let [irVersion, graphs] = [0, 0];
  for await (const field of wire.fields()) {
    if (field.number === MODEL.irVersion) irVersion = field.value;
    else if (field.number === MODEL.producer) metadata.set('onnx.producer_name', await wire.text(field));
    else if (field.number === MODEL.producerVersion) metadata.set('onnx.producer_version', await wire.text(field));
    else if (field.number === MODEL.opset) opsets.set(...(await readOpset(wire, field)));
    else if (field.number === MODEL.function) await graph.readFunction(field);
    else if (field.number === MODEL.graph && graphs++ === 0) await graph.read(field);
    else if (field.number === MODEL.metadata) {
      const [key, value] = await wire.entry(field);
      if (value && value.end - value.body <= MAX_ONNX_TEXT_BYTES) metadata.set(key, await wire.text(value));
    }
  }
  if (graphs !== 1) throw wire.fault(`an ONNX model has one graph, but this has ${graphs}`);
  if (opsets.size === 0 && irVersion > 2) throw wire.fault('it names no operator set. It may be cut short');
  graph.link();
  metadata.set('onnx.ir_version', irVersion);
  for (const [domain, version] of opsets) metadata.set(`onnx.opset.${domain || 'ai.onnx'}`, version);

  const { tensors, weights } = listTensors(graph.constants);
  const packed = tensors.filter(({ view, uncopyable }) => view && uncopyable);
  const types = someOf([...new Set(packed.map(({ dtype }) => dtype))]);
  const faked = [...weights].filter(([, { passed }]) => passed.some(({ op }) => op === 'QuantizeLinear'));
  const rounders = [...new Set(graph.nodes.filter(roundsActivations).map(({ op }) => op))];
  return {
    tensors,
    metadata,
    notices: [
      ...about(
        packed.map(({ name }) => name),
        (names) => `Weights in ${types} are decoded with their scales: ${names}.`,
      ),
      ...about(
        faked.map(([name]) => name),
        (names) =>
          `The graph rounds these weights as it runs, but they are read as the floats that it stores: ${names}.`,
      ),
      ...(graph.sparseCount > 0
        ? [`Left out the sparse tensors of ${location.name}: ${graph.sparseCount} of them.`]
        : []),
    ],
    ...(rounders.length > 0 && { roundsActivations: someOf(rounders) }),
    onnx: { location, irVersion, opsets, names: graph.names, external: stored.external, weights },
  };
}
