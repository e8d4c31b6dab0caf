// Tiny ONNX models, laid out and named as PyTorch exports them. Each can be made again from other values of its weights.
import { sizeOf } from './arrays.js';
import { f16Bits } from './halves.js';
import { hfFiles, hfTensors } from './hf-models.js';
import { graph, int64s, node, onnx, TYPES, tensor } from './onnx.js';
import { noise } from './random.js';

const seedOf = (name) => [...name].reduce((seed, char) => (31 * seed + char.charCodeAt(0)) % 1e6, 7);
const seededWeight = (name, shape) =>
  noise(sizeOf(shape), seedOf(name)).map((value) => (2 * value) / Math.sqrt(sizeOf(shape.slice(1))));

export const transposed = (values, rows, columns) =>
  Float32Array.from(values, (_, i) => values[(i % rows) * columns + Math.floor(i / rows)]);

/** `valuesOf` gives a weight's values, outputs first, from the name under which quantscope is to list it. */
class Builder {
  nodes = [];
  initializers = [];
  /** Each initializer as an input. */
  declared = {};
  #count = 0;

  constructor({ dtype = 'F32', valuesOf = seededWeight }) {
    Object.assign(this, { dtype, valuesOf });
  }

  tensor(name, shape, values) {
    return tensor(name, this.dtype, shape, this.dtype === 'F16' ? f16Bits(values) : values);
  }

  /** A turned one is stored inputs first. */
  weight(name, shape, { storedAs = name, turned = false } = {}) {
    const values = this.valuesOf(name, shape);
    const stored = turned ? shape.toReversed() : shape;
    this.initializers.push(this.tensor(storedAs, stored, turned ? transposed(values, ...shape) : values));
    this.declared[storedAs] = [this.dtype, ...stored];
    return storedAs;
  }

  /** Gives the output's name. */
  op(op, inputs, settings = {}) {
    this.nodes.push(node(op, inputs, `t${++this.#count}`, settings));
    return `t${this.#count}`;
  }

  linear(module, input, shape) {
    const weight = this.weight(`${module}.weight`, shape, { storedAs: `onnx::MatMul_${this.#count}`, turned: true });
    return this.op('MatMul', `${input} ${weight}`, { name: `/${module.replace(/\.(?!\d)/g, '/')}/MatMul` });
  }

  /** The nodes that `make` adds, as a graph of their own. */
  branch(make, shape) {
    const outer = this.nodes;
    this.nodes = [];
    const outputs = { [make()]: [this.dtype, ...shape] };
    const inner = graph({ nodes: this.nodes, outputs });
    this.nodes = outer;
    return { graph: inner };
  }

  finish(inputs, last, shape, { weightsAreInputs, output = 'y', ...options }) {
    const nodes = [...this.nodes, node('Cast', last, output, { to: TYPES.F32 })];
    const all = { ...inputs, ...(weightsAreInputs && this.declared) };
    return onnx(
      { nodes, initializers: this.initializers, inputs: all, outputs: { [output]: ['F32', ...shape] } },
      options,
    );
  }
}

const WORDS = 90;
const IDS = { input_ids: ['int64', BigInt64Array.from([3, 89, 0, 41, -2, 7], BigInt), [2, 3]] };
const IDS_INPUT = { input_ids: ['I64', 'batch', 'tokens'] };

function encoder({ width = 64, words = WORDS, ...options }) {
  const b = new Builder(options);
  const table = b.weight('embeddings.word_embeddings.weight', [words, width]);
  const x = b.op('Gather', `${table} input_ids`);
  const [q, k, v] = ['query', 'key', 'value'].map((name) =>
    b.linear(`encoder.layer.0.attention.self.${name}`, x, [width, width]),
  );
  const scores = b.op('MatMul', `${q} ${b.op('Transpose', k, { perm: [0, 2, 1] })}`);
  const mixed = b.op('Add', `${x} ${b.op('MatMul', `${b.op('Softmax', scores, { axis: 2 })} ${v}`)}`);
  const up = b.linear('encoder.layer.0.intermediate.dense', mixed, [2 * width + 1, width]);
  const biased = b.op('Add', `${b.weight('encoder.layer.0.intermediate.dense.bias', [2 * width + 1])} ${up}`);
  const down = b.linear('encoder.layer.0.output.dense', b.op('Tanh', biased), [width, 2 * width + 1]);
  return b.finish(IDS_INPUT, down, ['batch', 'tokens', width], options);
}

/** As Optimum merges one: both branches read the outer graph's weights, and the head is the table, transposed. */
function decoder({ width = 64, ...options }) {
  const b = new Builder(options);
  const table = b.weight('model.embed_tokens.weight', [WORDS, width]);
  const shared = b.weight('model.layers.0.mlp.up_proj.weight', [width, width], { storedAs: 'w', turned: true });
  const body = (last) => () => {
    const up = b.op('MatMul', `${b.op('Gather', `${table} input_ids`)} ${shared}`, {
      name: '/model/layers.0/mlp/up_proj/MatMul',
    });
    return b.op('MatMul', `${last(b.op('Tanh', up))} ${b.op('Transpose', b.op('Identity', table), { perm: [1, 0] })}`);
  };
  function withConstant(x) {
    const values = transposed(b.valuesOf('cache.weight', [width, width]), width, width);
    const constant = b.op('Constant', '', { value: { tensor: b.tensor('', [width, width], values) } });
    return b.op('MatMul', `${x} ${constant}`, { name: '/cache/MatMul' });
  }
  const shape = ['batch', 'tokens', WORDS];
  const branches = { then_branch: b.branch(body(withConstant), shape), else_branch: b.branch(body(String), shape) };
  return b.finish({ ...IDS_INPUT, cached: ['BOOL', 1] }, b.op('If', 'cached', branches), shape, options);
}

function convolutional(options) {
  const b = new Builder(options);
  const image = b.op('Cast', 'image', { to: TYPES[b.dtype] });
  const folded = b.weight('layer1.0.conv1.weight', [24, 3, 3, 3], { storedAs: 'onnx::Conv_5' });
  const first = b.op('Conv', `${image} ${folded} ${b.weight('conv1.bias', [24])}`, {
    name: '/layer1/layer1.0/conv1/Conv',
  });
  const second = b.op('ConvTranspose', `${b.op('Relu', first)} ${b.weight('up.weight', [24, 5, 3, 3])}`);
  const gemm = (inputs, settings) => b.op('Gemm', inputs.join(' '), settings);
  const bias = (name, length) => b.weight(`${name}.bias`, [length]);
  const fc = gemm([b.op('Flatten', second), b.weight('fc.weight', [40, 125]), bias('fc', 40)], { transB: 1 });
  const scaled = gemm([b.op('Transpose', fc), b.weight('a.weight', [33, 40], { turned: true }), bias('a', 33)], {
    ...{ transA: 1, alpha: { float: 0.5 }, beta: { float: -2 } },
  });
  // Gemm's bias is optional from opset 11.
  const last = [scaled, b.weight('b.weight', [48, 33]), ...(options.opset < 11 ? [bias('b', 48)] : [])];
  const output = gemm(last, { transB: 1, alpha: { float: 3 } });
  return b.finish({ image: ['F32', 'batch', 3, 5, 5] }, output, ['batch', 48], options);
}

/** `feeds` lists inputs to run it on, each as the arguments of a tensor. */
export const GRAPHS = {
  encoder: { make: encoder, feeds: [IDS] },
  decoder: { make: decoder, feeds: [0, 1].map((flag) => ({ ...IDS, cached: ['bool', Uint8Array.of(flag), [1]] })) },
  convolutional: { make: convolutional, feeds: [{ image: ['float32', noise(150), [2, 3, 5, 5]] }] },
};

/**
 * One of HF_MODELS as a folder for Transformers.js, and its weights as safetensors. The graph only gives each weight the
 * use and the name that an export would.
 */
export function exportedFolder(model) {
  const tensors = hfTensors({ ...model, dtype: 'F32' });
  const values = new Map(tensors.map(([name, , , bytes]) => [name, new Float32Array(bytes.buffer)]));
  const b = new Builder({ valuesOf: (name) => values.get(name) });
  b.initializers.push(int64s('onnx::Reshape_1', [0, -1]));
  for (const [name, , shape] of tensors) {
    if (shape.length === 1) b.op('Add', `x ${b.weight(name, shape)}`);
    else if (/embed(dings|_tokens|_in)\.|\.w[tp]e\./.test(name)) b.op('Gather', `${b.weight(name, shape)} x`);
    else if (model.config.model_type === 'gpt2') b.op('Gemm', `x ${b.weight(name, shape)}`);
    else b.linear(name.replace(/\.weight$/, ''), 'x', shape);
  }
  const { 'model.safetensors': safetensors, ...files } = hfFiles(model, tensors);
  return { files: { ...files, 'onnx/model.onnx': b.finish({ x: ['F32'] }, 'x', [], {}) }, safetensors };
}
