// Tiny models of seeded weights, as Transformers saves them. tests/data/convert records what Transformers and
// llama.cpp's converter make of exactly these, so record again after any change here.
import { sizeOf } from './arrays.js';
import { bytesOf } from './bytes.js';
import { bf16Bits, f16Bits } from './halves.js';
import { byteTokenizer, letterTokenizer, TOKENS } from './hf-tokenizers.js';
import { noise } from './random.js';
import { safetensors } from './safetensors.js';

const range = (count) => Array.from({ length: count }, (_, i) => i);
/** A module's weight, and its bias if `bias` gives that a length. */
const part = (name, shape, bias) => ({ [`${name}.weight`]: shape, ...(bias && { [`${name}.bias`]: [bias] }) });
const linear = (name, outputs, inputs, isBiased = true) => part(name, [outputs, inputs], isBiased && outputs);
const layerNorm = (name, width) => part(name, [width], width);
const under = (prefix, ...parts) =>
  Object.fromEntries(parts.flatMap(Object.entries).map(([name, shape]) => [prefix + name, shape]));
const layers = (list, count, ...parts) => under('', ...range(count).map((i) => under(`${list}.${i}.`, ...parts)));

// Each of these gives the shapes of a config's tensors, by name.

function decoderShapes(config, prefix = 'model.') {
  const { model_type: type, hidden_size: width, intermediate_size: hidden, num_attention_heads: heads } = config;
  const head = config.head_dim ?? width / heads;
  const [keys, isGemma] = [config.num_key_value_heads * head, type === 'gemma3_text'];
  const [inputBias, outputBias] = [type === 'qwen2' || config.attention_bias === true, config.attention_bias === true];
  const norms = ['input', 'post_attention', ...(isGemma ? ['pre_feedforward', 'post_feedforward'] : [])];
  const layer = [
    ...norms.map((name) => part(`${name}_layernorm`, [width])),
    ...(isGemma || type === 'qwen3' ? ['q', 'k'] : []).map((name) => part(`self_attn.${name}_norm`, [head])),
    linear('self_attn.q_proj', heads * head, width, inputBias),
    linear('self_attn.k_proj', keys, width, inputBias),
    linear('self_attn.v_proj', keys, width, inputBias),
    linear('self_attn.o_proj', width, heads * head, outputBias),
    linear('mlp.gate_proj', hidden, width, config.mlp_bias === true),
    linear('mlp.up_proj', hidden, width, config.mlp_bias === true),
    linear('mlp.down_proj', width, hidden, config.mlp_bias === true),
  ];
  const table = [config.vocab_size, width];
  const body = [
    part('embed_tokens', table),
    layers('layers', config.num_hidden_layers, ...layer),
    part('norm', [width]),
  ];
  return { ...under(prefix, ...body), ...(!config.tie_word_embeddings && part('lm_head', table)) };
}

function gpt2Shapes({ n_embd: width, n_inner: hidden = 4 * width, n_layer, n_positions, vocab_size }) {
  const conv = (name, inputs, outputs) => part(name, [inputs, outputs], outputs);
  const attention = [
    layerNorm('ln_1', width),
    conv('attn.c_attn', width, 3 * width),
    conv('attn.c_proj', width, width),
  ];
  const mlp = [layerNorm('ln_2', width), conv('mlp.c_fc', width, hidden), conv('mlp.c_proj', hidden, width)];
  const tables = [part('wte', [vocab_size, width]), part('wpe', [n_positions, width])];
  return under('transformer.', ...tables, layers('h', n_layer, ...attention, ...mlp), layerNorm('ln_f', width));
}

function neoXShapes({ hidden_size: width, intermediate_size: hidden, vocab_size, ...config }) {
  const layer = [
    layerNorm('input_layernorm', width),
    linear('attention.query_key_value', 3 * width, width),
    linear('attention.dense', width, width),
    layerNorm('post_attention_layernorm', width),
    linear('mlp.dense_h_to_4h', hidden, width),
    linear('mlp.dense_4h_to_h', width, hidden),
  ];
  const body = [layers('layers', config.num_hidden_layers, ...layer), layerNorm('final_layer_norm', width)];
  return {
    ...under('gpt_neox.', part('embed_in', [vocab_size, width]), ...body),
    ...(!config.tie_word_embeddings && part('embed_out', [vocab_size, width])),
  };
}

function bertShapes({ hidden_size: width, intermediate_size: hidden, ...config }) {
  const rows = { word: config.vocab_size, position: config.max_position_embeddings, token_type: 2 };
  const tables = Object.entries(rows).map(([name, count]) => part(`${name}_embeddings`, [count, width]));
  const layer = [
    ...['self.query', 'self.key', 'self.value', 'output.dense'].map((name) =>
      linear(`attention.${name}`, width, width),
    ),
    layerNorm('attention.output.LayerNorm', width),
    linear('intermediate.dense', hidden, width),
    linear('output.dense', width, hidden),
    layerNorm('output.LayerNorm', width),
  ];
  return {
    ...under('embeddings.', ...tables, layerNorm('LayerNorm', width)),
    ...layers('encoder.layer', config.num_hidden_layers, ...layer),
    ...linear('pooler.dense', width, width),
  };
}

/** Of Gemma's vision tower there is only one tensor. */
const multimodalShapes = ({ text_config: text }) => ({
  ...decoderShapes(text, 'language_model.model.'),
  ...part('multi_modal_projector.mm_soft_emb_norm', [32]),
});

const SHAPES = { gpt2: gpt2Shapes, gpt_neox: neoXShapes, bert: bertShapes, gemma3: multimodalShapes };

/** A model without a head has no prefix. */
export function shapesOf(config) {
  const isBare = !/For|LM/.test(config.architectures[0]);
  return SHAPES[config.model_type]?.(config) ?? decoderShapes(config, isBare ? '' : undefined);
}

const SIZES = {
  vocab_size: TOKENS,
  hidden_size: 64,
  intermediate_size: 96,
  num_hidden_layers: 2,
  num_attention_heads: 4,
  max_position_embeddings: 256,
};
const decoder = (type, name, settings) => ({
  model_type: type,
  architectures: [name],
  ...SIZES,
  num_key_value_heads: 2,
  head_dim: 32,
  rms_norm_eps: 1e-4,
  rope_theta: 500,
  tie_word_embeddings: false,
  ...settings,
});
const llama = (settings) => decoder('llama', 'LlamaForCausalLM', settings);
const qwen2 = (settings) => decoder('qwen2', 'Qwen2ForCausalLM', { head_dim: undefined, ...settings });
const gemma3 = (settings) =>
  decoder('gemma3_text', 'Gemma3ForCausalLM', {
    num_hidden_layers: 7,
    query_pre_attn_scalar: 32,
    sliding_window: 16,
    rope_local_base_freq: 50,
    tie_word_embeddings: true,
    ...settings,
  });
const neoX = (settings) => ({ model_type: 'gpt_neox', architectures: ['GPTNeoXForCausalLM'], ...SIZES, ...settings });
const BERT = { model_type: 'bert', architectures: ['BertModel'], ...SIZES, layer_norm_eps: 1e-6 };
const TIED = { tie_word_embeddings: true };
const SCALED = { factor: 4, original_max_position_embeddings: 64 };
const PADDED = { vocab_size: TOKENS + 30 };

/** `pooling` makes a folder one of Sentence Transformers'. */
export const HF_MODELS = {
  llama: { config: llama({ ...PADDED, attention_bias: true, mlp_bias: true }) },
  'llama-3': {
    config: llama({
      ...TIED,
      rope_scaling: { rope_type: 'llama3', low_freq_factor: 1, high_freq_factor: 4, ...SCALED },
    }),
  },
  'llama-linear': { config: llama({ rope_scaling: { type: 'linear', factor: 4 } }), dtype: 'F16' },
  mistral: { config: decoder('mistral', 'MistralForCausalLM', { sliding_window: null }), dtype: 'F32' },
  qwen2: { config: qwen2({ ...TIED, ...PADDED }) },
  'qwen2-yarn': { config: qwen2({ rope_scaling: { type: 'yarn', ...SCALED } }) },
  qwen3: { config: decoder('qwen3', 'Qwen3ForCausalLM', PADDED) },
  'qwen3-last-token': { config: decoder('qwen3', 'Qwen3Model', TIED), pooling: 'lasttoken' },
  gemma3: { config: gemma3({ final_logit_softcapping: 2.5 }) },
  'gemma3-multimodal': {
    config: {
      model_type: 'gemma3',
      architectures: ['Gemma3ForConditionalGeneration'],
      text_config: gemma3({ architectures: undefined, rope_scaling: { rope_type: 'linear', factor: 8 } }),
      vision_config: { hidden_size: 32, intermediate_size: 32, num_hidden_layers: 1, num_attention_heads: 1 },
    },
  },
  gpt2: {
    config: {
      model_type: 'gpt2',
      architectures: ['GPT2LMHeadModel'],
      ...{ vocab_size: TOKENS, n_embd: 64, n_layer: 2, n_head: 4, n_positions: 256, n_ctx: 256 },
    },
    dtype: 'F32',
  },
  'gpt-neox': { config: neoX({ ...PADDED, rotary_pct: 0.5 }), dtype: 'F16' },
  'gpt-neox-serial': { config: neoX({ ...TIED, rotary_pct: 1, rotary_emb_base: 500, use_parallel_residual: false }) },
  'bert-mean': { config: BERT, dtype: 'F32', pooling: 'mean_tokens' },
  'bert-cls': { config: BERT, pooling: 'cls_token' },
};

/** Matrices keep their inputs' size. A norm's gains lie around 1, which Gemma stores as 0. */
function valuesFor(name, shape, seed, isGemma) {
  const isGain = shape.length === 1 && name.endsWith('weight') && !isGemma;
  const scale = shape.length === 1 ? 0.4 : 2 / Math.sqrt(shape[1]);
  return noise(sizeOf(shape), 7919 * seed).map((value) => scale * value + Number(isGain));
}

const ENCODERS = { F32: (values) => values, F16: f16Bits, BF16: bf16Bits };

/** Rows for `safetensors`. */
export function hfTensors({ config, dtype = 'BF16' }) {
  return Object.entries(shapesOf(config)).map(([name, shape], i) => {
    const values = valuesFor(name, shape, i + 1, config.model_type.startsWith('gemma'));
    return [name, dtype, shape, bytesOf(ENCODERS[dtype](values))];
  });
}

function poolingFiles(mode) {
  const module = (name, idx, path) => ({ idx, name: `${idx}`, path, type: `sentence_transformers.models.${name}` });
  const modes = ['cls_token', 'mean_tokens', 'max_tokens', 'lasttoken'];
  return {
    'modules.json': JSON.stringify([module('Transformer', 0, ''), module('Pooling', 1, '1_Pooling')]),
    '1_Pooling/config.json': JSON.stringify(Object.fromEntries(modes.map((m) => [`pooling_mode_${m}`, m === mode]))),
  };
}

/** A folder's contents, by path. */
export const hfFiles = (model, tensors = hfTensors(model)) => ({
  'config.json': JSON.stringify(model.config),
  'model.safetensors': safetensors(tensors, { format: 'pt' }),
  ...(model.config.model_type === 'bert' ? letterTokenizer() : byteTokenizer()),
  ...(model.pooling && poolingFiles(model.pooling)),
});
