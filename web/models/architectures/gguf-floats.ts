// Which tensors of a GGUF model must stay as they are. llama.cpp feeds them to operations that take only floats, and
// aborts if they are quantized. The names are those that llama-quantize leaves alone.

const KEPT_NAMES = new Set(['position_embd.weight', 'token_types.weight']);

const KEPT_PARTS = [
  ...['_norm.weight', 'ffn_gate_inp.weight', 'ffn_gate_tid2eid.weight', 'attn_rel_b.weight'],
  ...['altup', 'laurel', 'per_layer_model_proj'],
  ...['ssm_conv1d', 'shortconv.conv.weight'],
  ...'first w0 w1 w2 v0 v1 v2 a0 a1 a2 g1 g2 decay_w1 decay_w2 lerp_fused'
    .split(' ')
    .map((part) => `time_mix_${part}.weight`),
  ...['.position_embd', '.rel_pos', '.patch_embd', '.patch_merger', 'sam.pos_embd', 'sam.neck.', 'sam.net_'],
];

/** Whether llama-quantize would copy this tensor unchanged. `ssm_a` and biases are kept by not ending in "weight". */
export function isKeptInGguf({ name, shape }: { name: string; shape: readonly number[] }): boolean {
  // ggml does not count leading axes of size 1.
  const isVector = shape.slice(0, -1).every((size) => size === 1);
  return isVector || !name.endsWith('weight') || KEPT_NAMES.has(name) || KEPT_PARTS.some((part) => name.includes(part));
}
