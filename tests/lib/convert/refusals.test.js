// What conversion would have to guess at, and folders that do not add up.
import { expect, test } from 'vitest';
import { HF_MODELS, hfTensors } from '../../support/hf-models.js';
import { weight } from '../../support/models.js';
import { expectFailure, saying } from '../../support/vitest/matchers.js';
import { converted } from './support.js';

/** It names the cause, and the way round. */
async function expectUnsupported(promise, words) {
  await expectFailure(promise, 'UNSUPPORTED', saying(words));
  await expect(promise).rejects.toThrow('convert_hf_to_gguf.py');
}

test.each([
  ['llama', { model_type: 'mixtral' }, '"mixtral" is not one of llama, mistral'],
  ['llama', { auto_map: { AutoModelForCausalLM: 'own.Model' } }, 'code of its own'],
  ['llama', { hidden_act: 'gelu' }, 'hidden_act'],
  ['llama', { partial_rotary_factor: 0.5 }, 'partial_rotary_factor'],
  ['llama', { rope_parameters: { rope_type: 'default', partial_rotary_factor: 0.5 } }, 'partial_rotary_factor'],
  ['llama', { rope_scaling: { type: 'longrope' } }, 'longrope'],
  ['llama', { rope_scaling: { type: 'yarn', factor: 4, mscale: 2 } }, 'mscale'],
  ['llama', { rope_scaling: { type: 'yarn', factor: 4, beta_fast: 16 } }, 'beta_fast'],
  ['llama', { rope_scaling: { factor: 4 } }, 'factor'],
  ['qwen2', { head_dim: 32 }, 'head_dim is 32, where llama.cpp takes 16'],
  ['qwen3', { rope_scaling: { rope_type: 'llama3' } }, 'llama3'],
  ['gemma3', { query_pre_attn_scalar: 64 }, 'query_pre_attn_scalar'],
  ['gemma3', { layer_types: Array(7).fill('full_attention') }, 'layer_types'],
  ['gemma3', { sliding_window_pattern: 2 }, 'sliding_window_pattern'],
  ['gemma3', { attn_logit_softcapping: 50 }, 'attn_logit_softcapping'],
  ['gemma3', { use_bidirectional_attention: true }, 'use_bidirectional_attention'],
  ['gemma3', { rope_parameters: { full_attention: {}, sliding_attention: { rope_type: 'linear' } } }, 'sliding layers'],
  ['gpt2', { scale_attn_by_inverse_layer_idx: true }, 'scale_attn_by_inverse_layer_idx'],
  ['gpt-neox', { hidden_act: 'relu' }, 'hidden_act'],
  ['bert-mean', { position_embedding_type: 'relative_key' }, 'position_embedding_type'],
  ['llama', { num_hidden_layers: 1 }, 'has no place for "model.layers.1.'],
])('%s with %j is not converted', (name, config, words) => expectUnsupported(converted(name, { config }), words));

test.each([
  [{ model_type: undefined }, 'no model_type'],
  [{ hidden_size: undefined }, 'no hidden_size'],
  [{ num_hidden_layers: '2' }, 'num_hidden_layers must be a whole number'],
  [{ num_attention_heads: 0 }, 'num_attention_heads must be a whole number'],
  [{ rms_norm_eps: -1 }, 'rms_norm_eps must be a number above 0'],
  [{ rope_scaling: 'linear' }, 'must be an object'],
  [{ rope_scaling: { type: 'linear' } }, 'factor must be a number above 0'],
  [{ rope_scaling: { type: 'linear', factor: 1e60 } }, 'factor must be a number above 0'],
  [{ rope_scaling: { type: 'yarn', factor: 2, original_max_position_embeddings: 0.5 } }, 'must be a whole number'],
  [{ num_key_value_heads: 4 }, 'the shape [128, 64], but that is [64, 64]'],
  [{ num_hidden_layers: 4e9 }, 'lacks "layers.2.'],
  [{ head_dim: 4e9, rope_scaling: HF_MODELS['llama-3'].config.rope_scaling }, 'heads of 4000000000 values'],
  [{ head_dim: 31 }, 'RoPE cannot turn 31'],
  [{ num_key_value_heads: 3 }, '3 key heads do not divide 4'],
])('a config with %j is damaged', (config, words) =>
  expectFailure(converted('llama', { config }), 'INVALID_FILE', saying(words)),
);

test.each([
  ['gpt2', { n_head: 5 }, '5 heads do not divide a width of 64'],
  ['gpt-neox', { rotary_pct: 2 }, "RoPE cannot turn 32 of a head's 16"],
])('%s with %j is damaged, although its shapes fit', (name, config, words) =>
  expectFailure(converted(name, { config }), 'INVALID_FILE', saying(words)),
);

test.each([
  ['llama', 'model.layers.0.mlp.gate.weight', [4, 64]],
  ['llama', 'score.weight', [2, 64]],
  ['llama', 'lm_head.bias', [288]],
  ['llama', 'model.layers.0.input_layernorm.bias', [64]],
  ['llama', 'norm.weight', [64]],
  ['qwen3', 'model.layers.0.self_attn.q_proj.bias', [128]],
  ['bert-mean', 'classifier.weight', [2, 64]],
])('%s has no place for %s', (name, extra, shape) => {
  const tensors = [...hfTensors(HF_MODELS[name]), weight(extra, shape)];
  return expectUnsupported(converted(name, { tensors }), `no place for "${extra}"`);
});

test.each([
  ['llama', 'layers.1.mlp.up_proj.weight', 'lacks "layers.1.mlp.up_proj.weight"'],
  ['llama', 'embed_tokens.weight', 'lacks "embed_tokens.weight"'],
  ['llama', 'lm_head.weight', 'no output head'],
  ['qwen2', 'layers.0.self_attn.k_proj.bias', 'lacks "layers.0.self_attn.k_proj.bias"'],
  ['gpt2', 'ln_f.bias', 'lacks "ln_f.bias"'],
])('%s without %s is damaged', (name, lost, words) => {
  const tensors = hfTensors(HF_MODELS[name]).filter(([each]) => !each.endsWith(lost));
  return expectFailure(converted(name, { tensors }), 'INVALID_FILE', saying(words));
});

test('integers without scales are not taken for weights', () => {
  const tensors = hfTensors(HF_MODELS.llama).map((row) => (row[0] === 'lm_head.weight' ? row.with(1, 'I16') : row));
  return expectUnsupported(converted('llama', { tensors }), '"lm_head.weight" holds integers');
});

test("a LoRA adapter's folder is told to merge first", () => {
  const tensors = [weight('base_model.model.model.layers.0.self_attn.q_proj.lora_A.weight', [4, 64])];
  const files = { 'config.json': undefined, 'adapter_config.json': '{"peft_type": "LORA"}' };
  return expectFailure(converted('llama', { tensors, files }), 'UNSUPPORTED', /LoRA adapter.*merge_and_unload/);
});

test.each([
  ['config.json', undefined, 'NOT_FOUND', "needs the model's config.json"],
  ['config.json', '[]', 'INVALID_FILE', 'must hold a JSON object'],
  ['config.json', '{"model_type": ', 'INVALID_FILE', 'config.json'],
  ['modules.json', '{}', 'INVALID_FILE', 'must list objects'],
  ['modules.json', '[{"type": "sentence_transformers.models.Dense"}]', 'UNSUPPORTED', 'a Dense module'],
  ['modules.json', '[{"type": "Pooling", "path": ".."}]', 'INVALID_FILE', 'outside its folder'],
  ['1_Pooling/config.json', undefined, 'NOT_FOUND', '1_Pooling/config.json'],
  ['1_Pooling/config.json', '{"pooling_mode_max_tokens": true}', 'UNSUPPORTED', 'pooling is max,'],
  ['1_Pooling/config.json', '{"pooling_mode": ["mean", "cls"]}', 'UNSUPPORTED', 'the pooling is mean'],
  ['1_Pooling/config.json', '{}', 'UNSUPPORTED', 'not stated'],
])('%s as %j is refused', (file, content, code, words) =>
  expectFailure(converted('bert-mean', { files: { [file]: content } }), code, saying(words)),
);
