// Which tensors of a GGUF model must stay as they are. llama.cpp feeds most of them to operations that take only floats,
// and then aborts or computes nonsense if they are quantized. The list joins what llama-quantize leaves alone with what
// convert_hf_to_gguf.py never quantizes, for the kinds of model in gguf-kinds.ts.
import type { GgufKind } from './gguf-kinds.js';

/** Each pattern is looked for anywhere in a tensor's name, without its `.weight`. */
const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join('|'));

const IN_EVERY_MODEL = anyOf(
  // Gains, and tables of positions.
  /_norm$|^posnet\.\d+\.norm\d$|^token_types$|(^|\.)position_embd|\.rel_pos|attn_rel_b$/,
  // Routers, gates and indexers.
  /ffn_gate_(inp|inp_shexp|tid2eid)$|engram_gate$|indexer\.([kq]_)?proj$/,
  /altup|laurel|per_layer_model_proj/,
  /time_mix_(first|[wva][012]|g[12]|decay_w[12]|lerp_fused)$/,
  // Convolutions.
  /ssm_conv1d|shortconv\.conv$|conv2d_spatial$|conv_dw|^a\.conv1d\./,
  /\.patch_(embd|merger)|sam\.(pos_embd|neck\.|net_)/,
  // Codebooks of sound.
  /^a\.gen\.wav\.quant\.|a\.rvq\.codebook|mm\.a\.code_embd/,
);

const INKLING = /_(conv|clip|res_query)$|attn_rel_bias$|\.loop_|_ctrl_(down|gain|forget)$/;
const INDEXER = /indexer\.(attn_q_b|attn_k|proj)/;

const BY_ARCHITECTURE = new Map(
  Object.entries({
    // Gemma's input projection is transposed before use, which blocks do not survive.
    clip: anyOf(
      /input_proj|conv|\.dw$|\.seanet\.|codebook|^voice\./,
      /pos_emb|position_emb|class_embd|attn\.pos_[hw]$|exp_probs_b/,
    ),
    deepseek4: /hc_|_compressor_ape$/,
    deepseek41: /hc_|_compressor_ape$/,
    dflash: /^conf_proj$|^lilicorr\./,
    'glm5-next': anyOf(INDEXER, /hc_|indexer_compressor_|ssm_(a|dt|beta|[fg]_[ab])|attn_(kv_a_mqa|[kv]_b)$/),
    hy_v4: /hc_(attn_|ffn_)?fn$/,
    inkling2: INKLING,
    inkling2_loop: INKLING,
    'kimi-k31': INDEXER,
    limite: /attn_(ve_)?gate$|mudd_/,
    metis16: /^depth_mem_|^cont_|stream_embd|attn_pass_lora|ffn_exp_embd|hc_/,
    'minimax-m3': /\.indexer\./,
    'tiny-voca': /^token_embd$/,
    'vllm-decision2': /^decision\./,
    xing4_0: /hc_/,
    zaya1: /ffn_router_|cca_conv_grp/,
  }),
);

const EVERYTHING = /^/;
const ZONOS = /^a\.spk\.|\.(mixer|resample)$/;
const QWEN_SPEECH = /^a\.gen\.enc\.|^a\.gen\.code\.blk\.\d+\.ffn_down$/;
const VOXCPM = /^a\.(gen\.)?vae\./;

const BY_PROJECTOR = new Map(
  Object.entries({
    chatterbox: EVERYTHING,
    chatterbox_spkenc: EVERYTHING,
    drama3_gen: /^a\.(codec|blk)\./,
    kokoro: EVERYTHING,
    minimax_music3_gen: /^(?!a\.gen\.((code|flow)\.blk\.|code\.(head|embd|out_embd|proj_in)))/,
    moshi: /^a\.codec\.vq\./,
    moshi_gen: /^a\.codec\.vq\./,
    qwen3tts_gen: QWEN_SPEECH,
    qwen3tts_spkenc: QWEN_SPEECH,
    tiny_voca: EVERYTHING,
    voxcpm2_gen: VOXCPM,
    voxcpm2_spkenc: VOXCPM,
    yue2_gen: /^(?!a\.gen\.nar\.blk\.)/,
    zonos3_gen: ZONOS,
    zonos3_spkenc: ZONOS,
  }),
);

/** In a projector, the only other tensors with more than two axes are the kernels of convolutions. */
const STACKS = /_exps$|^a\.gen\.code\./;

interface Named {
  name: string;
  shape: readonly number[];
}

/** Whether llama-quantize considers the tensor at all. ggml does not count leading axes of size 1. */
export const isWeightMatrix = ({ name, shape }: Named): boolean =>
  name.endsWith('weight') && shape.slice(0, -1).some((size) => size !== 1);

/** `ssm_a` and biases are kept by not ending in "weight". An adapter's two matrices follow the weight that they adapt. */
export function isKeptInGguf({ name, shape }: Named, { architecture = '', projectors }: GgufKind): boolean {
  const adapted = name.replace(/\.lora_[ab]$/, '');
  if (!isWeightMatrix({ name: adapted, shape })) return true;
  const stem = adapted.replace(/\.weight$/, '');
  if (architecture === 'clip' && shape.length > 2 && !STACKS.test(stem)) return true;
  const rules = [
    IN_EVERY_MODEL,
    BY_ARCHITECTURE.get(architecture),
    ...projectors.map((type) => BY_PROJECTOR.get(type)),
  ];
  return rules.some((rule) => rule?.test(stem));
}
