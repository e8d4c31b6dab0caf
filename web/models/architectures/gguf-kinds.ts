// The kinds of model that llama.cpp knows, as of the copy in llama-cpp-python 0.3.38. When you add one, add the tensors
// that it needs as floats to gguf-floats.ts.
import { quoted } from '../limits.js';
import type { MetadataValue } from '../types/model.js';

export type Metadata = Iterable<readonly [string, MetadataValue]>;

const setOf = (names: string) => new Set(names.trim().split(/\s+/));

/** The values of `general.architecture`. Every projector has `clip`. */
const ARCHITECTURES = setOf(`
  afmoe apertus arcee arctic arwkv7 baichuan bailingmoe bailingmoe2 bailingmoe3 beam bert bitnet bloom chameleon
  chatglm clef clip clover_moe codeshell cogvlm cohere2 cohere2moe command-r dbrx deci deepseek deepseek2
  deepseek2-ocr deepseek32 deepseek4 deepseek41 dflash domynedge dots1 dots3note dream eagle3 ernie4_5 ernie4_5-moe
  eurobert exaone exaone-moe exaone4 falcon falcon-h1 flint gemma gemma-embedding gemma-embedding2 gemma2 gemma3
  gemma3n gemma4 gemma4-assistant glm-dsa glm4 glm4moe glm5-next gpt-oss gpt2 gptj gptneox granite granite_swa
  granitehybrid granitemoe graniteswitch grok grovemoe hrm_text hunyuan-dense hunyuan-moe hunyuan_vl hy_v3 hy_v4
  inkling2 inkling2_loop internlm2 jais jais2 jamba jina-bert-v2 jina-bert-v3 k2-horizon kimi-k3 kimi-k31 kimi-linear
  kokoro kolibri1 laguna lfm2 lfm2moe lfm3 limite llada llada-moe llama llama-embed llama4 maincoder maion-coder mamba
  mamba2 maple mellum metis16 mimo2 minicpm minicpm3 minimax-01 minimax-m2 minimax-m3 mistral-large4 mistral3 mistral4
  modern-bert moshi mpt muse-glimmer muse-spark nanbeige nemotron nemotron_h nemotron_h_moe neo-bert nomic-bert
  nomic-bert-moe olmo olmo2 olmoe openelm orion paddleocr pangu-embedded phi2 phi3 phimoe plamo plamo2 plamo3 plm
  pockettts qwen qwen2 qwen2moe qwen2vl qwen3 qwen35 qwen35moe qwen3moe qwen3next qwen3tts qwen3vl qwen3vlmoe qwen4exp
  refact ricursive rnd1 rwkv6 rwkv6qwen2 rwkv7 seed_oss sensenova_u1 smallthinker smollm3 spark2_5 stablelm starcoder
  starcoder2 step35 t5 t5encoder talkie tiny-voca vllm-decision2 wavtokenizer-dec xing4_0 xverse zaya1 zonos3
`);

const PROJECTORS = setOf(`
  adapter chatterbox chatterbox_spkenc cogvlm cohere2v d1omni_a d1omni_v deepseek41v deepseek4v deepseekocr
  deepseekocr2 dots3note_a dots3note_v dots_ocr drama3_gen exaone4_5 fish_s2_gen fish_s2_spkenc gemma3 gemma3na
  gemma3nv gemma4a gemma4ua gemma4uv gemma4v glm4v glm5v glma granite4_vision granite_speech higgs_audio hunyuanvl
  idefics3 inkling2v internvl janus_pro kimik25 kimik31 kimivl kokoro ldp ldpv2 lfm2 lfm2a lfm3a lfm3a_gen lfm3vl
  lightonocr ling3vl llama4 magevl meralion mimo_audio mimovl minicpm_ocr_1_0 minicpmv4_6 minicpmv4_7 minimax_m3
  minimax_music3_gen mlp moshi moshi_gen muse-glimmer muse-spark-audio musicflamingo nemotron_omni nemotron_transcribe
  nemotron_v2_vl paddleocr parakeet phi4 pixtral pockettts_gen pockettts_spkenc qwen2.5o qwen2.5vl_merger qwen2a
  qwen2vl_merger qwen3a qwen3tts_gen qwen3tts_spkenc qwen3vl_merger resampler sensenova_u1 soprano step3vl tiny_voca
  ultravox vibevoice_asr voxcpm2_gen voxcpm2_spkenc voxtral voxtral_rt yasa2 youtuvl yue2_gen zonos3_gen zonos3_spkenc
`);

export interface GgufKind {
  architecture?: string;
  /** One file may hold a projector for images and another for sound. */
  projectors: string[];
}

export function kindOf(metadata: Metadata): GgufKind {
  const kind: GgufKind = { projectors: [] };
  for (const [key, value] of metadata) {
    if (key === 'general.architecture') kind.architecture = String(value);
    if (/^clip\.(.+\.)?projector_type$/.test(key)) kind.projectors.push(String(value));
  }
  return kind;
}

/** Such as `architecture "flux"`, if the file names a kind that is not listed here. */
export function unknownKind({ architecture, projectors }: GgufKind): string | undefined {
  if (architecture !== undefined && !ARCHITECTURES.has(architecture)) return `architecture ${quoted(architecture)}`;
  const projector = projectors.find((name) => !PROJECTORS.has(name));
  return projector === undefined ? undefined : `projector type ${quoted(projector)}`;
}
