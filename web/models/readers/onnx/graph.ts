// Reads a graph and those inside it, and links each value to the nodes that read it.
import { checkLimit, MAX_NESTING, MAX_ONNX_TEXT_BYTES, quoted } from '../../limits.js';
import type { Field, Node, Value } from '../../tensors/onnx-graph.js';
import type { StoredTensor } from '../../tensors/tensor.js';
import { ATTRIBUTE, FUNCTION, GRAPH, NODE, RUNTIME_DOMAIN } from './schema.js';
import { type TensorReader, toTensor } from './stored.js';
import { WIRE, type Wire, type WireField } from './wire.js';

const KNOWN_DOMAINS = ['', 'ai.onnx', RUNTIME_DOMAIN];
/** A longer list of integers is no setting that we ask for. */
const LONGEST_SETTING_BYTES = 64;
/** Where PyTorch's newer exporter lists a node's modules, from the outermost, and then its own name. */
const SCOPES_KEY = 'pkg.torch.onnx.name_scopes';

/** The values of one graph. */
interface Scope {
  graph: Field;
  values: Map<string, Value>;
  outer?: Scope;
  depth: number;
}

export class GraphReader {
  readonly nodes: Node[] = [];
  /** The initializers and the Constants' outputs, in the file's order. */
  readonly constants: Value[] = [];
  readonly names = new Set<string>();
  /** Of the sparse tensors, which are not read. */
  sparseCount = 0;
  readonly #wire: Wire;
  readonly #tensors: TensorReader;
  /** A node may come before the value that it reads, so these wait for the whole model. */
  readonly #links: (() => void)[] = [];

  constructor(wire: Wire, tensors: TensorReader) {
    this.#wire = wire;
    this.#tensors = tensors;
  }

  #own({ graph, values }: Scope, name: string): Value {
    const value = values.get(name) ?? { name, graph, readers: [] };
    values.set(name, value);
    this.names.add(name);
    return value;
  }

  #define(scope: Scope, name: string, source: Pick<Value, 'constant' | 'producer'>): Value {
    const value = this.#own(scope, name);
    if (value.constant || value.producer) throw this.#wire.fault(`its graph defines ${quoted(name)} twice`);
    if (source.constant) this.constants.push(value);
    return Object.assign(value, source);
  }

  #find(scope: Scope, name: string): Value {
    for (let each: Scope | undefined = scope; each; each = each.outer) {
      const value = each.values.get(name);
      if (value) return value;
    }
    return this.#own(scope, name);
  }

  /** Its parts may be in external data, which a writer has to know of. */
  async #sparse(message: WireField): Promise<void> {
    this.sparseCount++;
    for await (const part of this.#wire.fields(message)) if (part.number <= 2) await this.#tensors.read(part);
  }

  /** Gives the attribute's tensor, or for a Constant its list as one. */
  async #attribute(message: WireField, node: Node, scope: Scope): Promise<StoredTensor | undefined> {
    const [wire, tensors] = [this.#wire, this.#tensors];
    const [numbers, list]: [number[], WireField[]] = [[], []];
    let name = '';
    let tensor: StoredTensor | undefined;
    for await (const field of wire.fields(message)) {
      const is = (...keys: (keyof typeof ATTRIBUTE)[]) => keys.some((key) => ATTRIBUTE[key] === field.number);
      if (is('name')) name = await wire.text(field);
      else if (is('tensor', 'tensors')) tensor = await tensors.read(field);
      else if (is('graph', 'graphs')) await this.read(field, scope);
      else if (is('sparse', 'sparses')) await this.#sparse(field);
      else if (is('float', 'floats', 'int', 'ints') && node.op === 'Constant') list.push(field);
      else if (is('int', 'ints') && field.end - field.body <= LONGEST_SETTING_BYTES)
        await wire.eachVarint(field, (value) => numbers.push(value));
      else if (is('float') && field.wire === WIRE.fixed32)
        numbers.push(new Float32Array((await wire.bytes(field)).slice().buffer)[0] as number);
    }
    if (numbers.length > 0) node.numbers.set(name, numbers);
    if (list.length === 0) return tensor;
    const [dtype, width] = name.startsWith('value_float') ? ['F32', 4] : ['I64', 8];
    const data = await tensors.fromList(list, dtype, dtype === 'I64');
    if (data.length % width !== 0) throw wire.fault(`it is not valid ONNX at byte ${message.start}`);
    return toTensor('', dtype, name.endsWith('s') ? [data.length / width] : [], data);
  }

  async #module(entry: WireField): Promise<string | undefined> {
    const [key, value] = await this.#wire.entry(entry);
    if (key !== SCOPES_KEY || !value || value.end - value.body > MAX_ONNX_TEXT_BYTES) return undefined;
    return (await this.#wire.text(value)).split("'").at(-4);
  }

  async #node(message: WireField, scope: Scope): Promise<void> {
    const wire = this.#wire;
    const node: Node = { field: message, name: '', op: '', inputs: [], outputs: [], numbers: new Map(), others: [] };
    const [inputs, outputs, attributes]: [string[], string[], WireField[]] = [[], [], []];
    let domain = '';
    for await (const field of wire.fields(message)) {
      if (field.number === NODE.input) inputs.push(await wire.text(field));
      else if (field.number === NODE.output) outputs.push(await wire.text(field));
      else if (field.number === NODE.op) node.op = await wire.text(field);
      else if (field.number === NODE.domain) domain = await wire.text(field);
      else if (field.number === NODE.attribute) attributes.push(field);
      else node.others.push(field);
      if (field.number === NODE.name) node.name = await wire.text(field);
      if (field.number === NODE.metadata) node.module ??= await this.#module(field);
    }
    if (!KNOWN_DOMAINS.includes(domain)) node.op = `${domain}.${node.op}`;
    this.nodes.push(node);
    this.names.add(node.name);
    let tensor: StoredTensor | undefined;
    for (const attribute of attributes) tensor = (await this.#attribute(attribute, node, scope)) ?? tensor;
    node.outputs = outputs.map((name) => {
      const constant = node.op === 'Constant' && tensor ? { tensor: { ...tensor, name }, field: message } : undefined;
      return name ? this.#define(scope, name, { producer: node, constant }) : undefined;
    });
    this.#links.push(() => {
      node.inputs = inputs.map((name) => (name ? this.#find(scope, name) : undefined));
      for (const [input, value] of node.inputs.entries()) value?.readers.push({ node, input });
    });
  }

  /** The name of a ValueInfoProto. */
  async #nameIn(message: WireField): Promise<string> {
    for await (const field of this.#wire.fields(message)) if (field.number === 1) return this.#wire.text(field);
    return '';
  }

  async read(graph: WireField, outer?: Scope): Promise<void> {
    const scope = { graph, values: new Map(), outer, depth: (outer?.depth ?? 0) + 1 };
    checkLimit(this.#wire.location.name, scope.depth, MAX_NESTING, 'levels of nesting');
    for await (const field of this.#wire.fields(graph)) {
      if (field.number === GRAPH.node) await this.#node(field, scope);
      else if (field.number === GRAPH.sparse) await this.#sparse(field);
      else if (field.number === GRAPH.input) this.#own(scope, await this.#nameIn(field)).input = field;
      else if (field.number === GRAPH.initializer) {
        const tensor = await this.#tensors.read(field);
        if (tensor) this.#define(scope, tensor.name, { constant: { tensor, field } });
      } else if (field.number === GRAPH.output) {
        const name = await this.#nameIn(field);
        this.#links.push(() => Object.assign(this.#find(scope, name), { isOutput: true }));
      }
    }
  }

  /** A function sees no value of the graph, and so reads no weight but those that a node passes to it. */
  async readFunction(body: WireField): Promise<void> {
    const scope = { graph: body, values: new Map(), depth: 1 };
    const count = this.constants.length;
    for await (const field of this.#wire.fields(body))
      if (field.number === FUNCTION.node) await this.#node(field, scope);
    this.constants.length = count;
  }

  /** For when all is read. */
  link(): void {
    for (const link of this.#links.splice(0)) link();
  }
}
