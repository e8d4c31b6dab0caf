// Tiny f16 GGUF models with seeded random weights, built without any of the code under test.
// Every tensor that must stay unquantized is wide enough for a block format, so only its name protects it.
import { ggufBytes, typed } from './gguf-bytes.js';

const [WIDTH, HIDDEN, HEADS, LAYERS, EXPERTS, CONTEXT, STATE] = [256, 512, 4, 2, 4, 512, 32];
const TOKEN_TYPE = { normal: 1, unknown: 2, control: 3, byte: 6 };

/** Normal values, seeded by a name, so that adding a tensor changes no other. */
function normal(name, shape, mean, deviation) {
  let state = [...name].reduce((hash, letter) => Math.imul(hash ^ letter.charCodeAt(0), 16777619), 2166136261);
  const uniform = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const values = new Float32Array(shape.reduce((a, b) => a * b));
  return values.map(() => mean + deviation * Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform()));
}

/** Keeps the size of its input, times `gain`. */
const matrix = (name, shape, { dtype = 'F16', gain = 1 } = {}) => ({
  name,
  shape,
  dtype,
  values: normal(name, shape, 0, gain / Math.sqrt(shape.at(-1))),
});

/** Gains or biases, near `mean`. */
const near = (mean, name, shape) => ({ name, shape, dtype: 'F32', values: normal(name, shape, mean, 0.1) });

/** The tensors that `make` gives for each layer's prefix. */
const layers = (make) => Array.from({ length: LAYERS }, (_, layer) => make(`blk.${layer}`)).flat();

const attention = (block) =>
  ['q', 'k', 'v', 'output'].map((part) => matrix(`${block}.attn_${part}.weight`, [WIDTH, WIDTH]));

function model(architecture, settings, tokenizer, tensors) {
  const prefixed = (prefix, entries) => Object.entries(entries).map(([key, value]) => [`${prefix}.${key}`, value]);
  const shared = {
    block_count: LAYERS,
    context_length: CONTEXT,
    embedding_length: WIDTH,
    feed_forward_length: HIDDEN,
    'attention.head_count': HEADS,
  };
  const metadata = Object.fromEntries([
    ...prefixed('general', { architecture, file_type: 1 }),
    ...prefixed(architecture, { ...shared, ...settings }),
    ...prefixed('tokenizer.ggml', tokenizer),
  ]);
  return { metadata, tensors };
}

/** A model that predicts bytes. A tied one uses its embedding as its head. */
function decoder(architecture, settings, block, { tied = false } = {}) {
  const bytes = Array.from({ length: 256 }, (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`);
  const tokens = ['<unk>', '<s>', '</s>', ...bytes, '▁'];
  const { normal, unknown, control, byte } = TOKEN_TYPE;
  const types = [unknown, control, control, ...bytes.map(() => byte), normal];
  const tokenizer = {
    model: 'llama',
    tokens,
    scores: typed('f32', Array(tokens.length).fill(0)),
    token_type: typed('i32', types),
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
  const norm = (name) => [near(1, `${name}.weight`, [WIDTH]), near(0, `${name}.bias`, [WIDTH])];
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
export const tinyModel = (name) => ggufBytes(MODELS[name]());
