// Tiny f16 GGUF models with seeded random weights, built without any of the code under test.
// Every tensor that must stay unquantized is wide enough for a block format, so only its name protects it.
import { bytesOf } from '../support/bytes.js';
import { entry, gguf } from '../support/gguf.js';
import { f16Bits } from '../support/halves.js';
import { normal } from '../support/random.js';

const [WIDTH, HIDDEN, HEADS, LAYERS, EXPERTS, CONTEXT, STATE] = [256, 512, 4, 2, 4, 512, 32];
/** Of the models that predict bytes. */
const VOCABULARY = 260;
const TOKEN_TYPE = { plain: 1, unknown: 2, control: 3, byte: 6 };

/** A row for `gguf`, of normal values. The name is the seed, so that adding a tensor changes no other. */
function tensor(name, shape, dtype, mean, deviation) {
  const seed = [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 1_000_003, 0);
  const { data } = normal(shape, seed, (value) => mean + deviation * value);
  return dtype === 'F32' ? [name, 0, shape, bytesOf(data)] : [name, 1, shape, bytesOf(f16Bits(data))];
}

/** Keeps the size of its input, times `gain`. */
const matrix = (name, shape, { dtype = 'F16', gain = 1 } = {}) =>
  tensor(name, shape, dtype, 0, gain / Math.sqrt(shape.at(-1)));

/** Gains or biases, near `mean`. */
const near = (mean, name, shape) => tensor(name, shape, 'F32', mean, 0.1);

const norm = (name) => [near(1, `${name}.weight`, [WIDTH]), near(0, `${name}.bias`, [WIDTH])];

/** A value for one of the builders in `entry`. Other numbers are u32, and other lists hold strings. */
const typed = (type, value) => ({ type, value });
const USUAL_TYPES = { number: 'u32', boolean: 'bool', string: 'string', object: 'strings' };

const entries = (prefix, values) =>
  Object.entries(values).map(([key, given]) => {
    const { type, value } = given.type ? given : typed(USUAL_TYPES[typeof given], given);
    return entry[type](`${prefix}.${key}`, value);
  });

/** The tensors that `make` gives for each layer's prefix. */
const layers = (make) => Array.from({ length: LAYERS }, (_, layer) => make(`blk.${layer}`)).flat();

const attention = (block) =>
  ['q', 'k', 'v', 'output'].map((part) => matrix(`${block}.attn_${part}.weight`, [WIDTH, WIDTH]));

function model(architecture, settings, tokenizer, tensors) {
  const shared = {
    block_count: LAYERS,
    context_length: CONTEXT,
    embedding_length: WIDTH,
    feed_forward_length: HIDDEN,
    'attention.head_count': HEADS,
  };
  const metadata = [
    ...entries('general', { architecture, file_type: 1 }),
    ...entries(architecture, { ...shared, ...settings }),
    ...entries('tokenizer.ggml', tokenizer),
  ];
  return { tensors, metadata };
}

/** A model that predicts bytes. A tied one uses its embedding as its head. */
function decoder(architecture, settings, block, { tied = false } = {}) {
  const bytes = Array.from({ length: 256 }, (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`);
  const tokens = ['<unk>', '<s>', '</s>', ...bytes, '▁'];
  const { plain, unknown, control, byte } = TOKEN_TYPE;
  const types = [unknown, control, control, ...bytes.map(() => byte), plain];
  const tokenizer = {
    model: 'llama',
    tokens,
    scores: typed('f32s', Array(tokens.length).fill(0)),
    token_type: typed('i32s', types),
  };
  return model(architecture, { 'attention.layer_norm_rms_epsilon': typed('f32', 1e-5), ...settings }, tokenizer, [
    matrix('token_embd.weight', [tokens.length, WIDTH], { gain: 16 }),
    near(1, 'output_norm.weight', [WIDTH]),
    ...(tied ? [] : [matrix('output.weight', [tokens.length, WIDTH])]),
    ...layers((name) => [near(1, `${name}.attn_norm.weight`, [WIDTH]), ...block(name)]),
  ]);
}

const llamaBlock = (block, { hidden = HIDDEN, stack = [], suffix = '' } = {}) => [
  ...attention(block),
  near(1, `${block}.ffn_norm.weight`, [WIDTH]),
  matrix(`${block}.ffn_gate${suffix}.weight`, [...stack, hidden, WIDTH]),
  matrix(`${block}.ffn_up${suffix}.weight`, [...stack, hidden, WIDTH]),
  matrix(`${block}.ffn_down${suffix}.weight`, [...stack, WIDTH, hidden]),
];

function bert() {
  const letters = [...'abcdefghijklmnopqrstuvwxyz'];
  const tokens = ['[PAD]', '[UNK]', '[CLS]', '[SEP]', '[MASK]', ...letters, ...letters.map((letter) => `▁${letter}`)];
  // "seperator" is llama.cpp's spelling.
  const ids = ['padding', 'unknown', 'bos', 'seperator', 'mask'].map((kind, id) => [`${kind}_token_id`, id]);
  const tokenizer = { model: 'bert', tokens, token_type_count: 2, ...Object.fromEntries(ids) };
  const settings = { 'attention.layer_norm_epsilon': typed('f32', 1e-12), 'attention.causal': false, pooling_type: 1 };
  return model('bert', settings, tokenizer, [
    matrix('token_embd.weight', [tokens.length, WIDTH]),
    matrix('token_types.weight', [2, WIDTH], { dtype: 'F32' }),
    matrix('position_embd.weight', [CONTEXT, WIDTH], { dtype: 'F32' }),
    ...norm('token_embd_norm'),
    ...layers((block) => [
      ...attention(block),
      ...norm(`${block}.attn_output_norm`),
      matrix(`${block}.ffn_up.weight`, [HIDDEN, WIDTH]),
      matrix(`${block}.ffn_down.weight`, [WIDTH, HIDDEN]),
      ...norm(`${block}.layer_output_norm`),
    ]),
  ]);
}

function mamba() {
  // Too narrow for any block format, as in real Mamba models.
  const rank = 16;
  const settings = {
    'attention.head_count': 0,
    feed_forward_length: 0,
    'ssm.conv_kernel': STATE,
    'ssm.inner_size': HIDDEN,
    'ssm.state_size': STATE,
    'ssm.time_step_rank': rank,
  };
  return decoder('mamba', settings, (block) => [
    matrix(`${block}.ssm_in.weight`, [2 * HIDDEN, WIDTH]),
    matrix(`${block}.ssm_conv1d.weight`, [HIDDEN, STATE], { dtype: 'F32' }),
    near(0, `${block}.ssm_conv1d.bias`, [HIDDEN]),
    matrix(`${block}.ssm_x.weight`, [rank + 2 * STATE, HIDDEN]),
    matrix(`${block}.ssm_dt.weight`, [HIDDEN, rank]),
    near(-3, `${block}.ssm_dt.bias`, [HIDDEN]),
    near(-1, `${block}.ssm_a`, [HIDDEN, STATE]),
    near(1, `${block}.ssm_d`, [HIDDEN]),
    matrix(`${block}.ssm_out.weight`, [WIDTH, HIDDEN]),
  ]);
}

const MODELS = {
  llama: () => decoder('llama', {}, llamaBlock),
  // Rows of 288 hold no K block, so ffn_down takes the fallbacks.
  tied: () =>
    decoder('llama', { feed_forward_length: 288 }, (block) => llamaBlock(block, { hidden: 288 }), { tied: true }),
  // Every expert is used. Otherwise rounding changes the router's choice now and then, and that outweighs the rest.
  moe: () =>
    decoder('llama', { expert_count: EXPERTS, expert_used_count: EXPERTS }, (block) => [
      ...llamaBlock(block, { stack: [EXPERTS], suffix: '_exps' }),
      matrix(`${block}.ffn_gate_inp.weight`, [EXPERTS, WIDTH], { dtype: 'F32' }),
    ]),
  bert,
  mamba,
};

export const MODEL_NAMES = Object.keys(MODELS);

/** The bytes of one of the models. */
export function tinyModel(name, alignment) {
  const { tensors, metadata } = MODELS[name]();
  return gguf(tensors, metadata, { alignment });
}

/** A LoRA adapter for the model `llama`. Its embedding's first matrix is stored the other way round. */
export function tinyAdapter(rank) {
  const pair = (name, outputs, inputs) => [
    matrix(`${name}.weight.lora_a`, [rank, inputs]),
    matrix(`${name}.weight.lora_b`, [outputs, rank], { gain: 0.5 }),
  ];
  const tensors = [
    matrix('token_embd.weight.lora_a', [VOCABULARY, rank]),
    matrix('token_embd.weight.lora_b', [WIDTH, rank]),
    ...layers((block) => [...pair(`${block}.attn_v`, WIDTH, WIDTH), ...pair(`${block}.ffn_down`, WIDTH, HIDDEN)]),
  ];
  return gguf(tensors, [
    ...entries('general', { architecture: 'llama', type: 'adapter', file_type: 1 }),
    ...entries('adapter', { type: 'lora', 'lora.alpha': typed('f32', rank) }),
  ]);
}

/** A Gemma 3 vision projector, for images of 32 pixels a side. Its outputs are as wide as the models above. */
export function tinyProjector() {
  const [side, patch] = [32, 8];
  const linear = (name, outputs, inputs) => [
    matrix(`${name}.weight`, [outputs, inputs]),
    near(0, `${name}.bias`, [outputs]),
  ];
  const tensors = [
    matrix('v.patch_embd.weight', [WIDTH, 3, patch, patch], { gain: 0.2 }),
    near(0, 'v.patch_embd.bias', [WIDTH]),
    matrix('v.position_embd.weight', [(side / patch) ** 2, WIDTH], { dtype: 'F32' }),
    ...layers((block) => [
      ...['q', 'k', 'v', 'out'].flatMap((part) => linear(`v.${block}.attn_${part}`, WIDTH, WIDTH)),
      ...linear(`v.${block}.ffn_up`, HIDDEN, WIDTH),
      ...linear(`v.${block}.ffn_down`, WIDTH, HIDDEN),
      ...norm(`v.${block}.ln1`),
      ...norm(`v.${block}.ln2`),
    ]),
    ...norm('v.post_ln'),
    near(1, 'mm.soft_emb_norm.weight', [WIDTH]),
    matrix('mm.input_projection.weight', [WIDTH, WIDTH]),
  ];
  return gguf(tensors, [
    ...entries('general', { architecture: 'clip', file_type: 1 }),
    ...entries('clip', { projector_type: 'gemma3', has_vision_encoder: true, use_gelu: true }),
    ...entries('clip.vision', {
      ...{ image_size: side, patch_size: patch, 'projector.scale_factor': 2, projection_dim: WIDTH },
      ...{ embedding_length: WIDTH, feed_forward_length: HIDDEN, block_count: LAYERS, 'attention.head_count': HEADS },
      'attention.layer_norm_epsilon': typed('f32', 1e-6),
      image_mean: typed('f32s', [0.5, 0.5, 0.5]),
      image_std: typed('f32s', [0.5, 0.5, 0.5]),
    }),
  ]);
}
