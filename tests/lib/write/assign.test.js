import { basename } from 'node:path';
import { assign, open, outline } from 'quantscope/models';
import { expect, test } from 'vitest';
import { byName, rewritten, written } from '../../support/model-io.js';
import { ggufFile, safetensorsFile } from '../../support/models.js';
import { pathOf } from '../../support/vitest/files.js';
import { expectFailure } from '../../support/vitest/matchers.js';

const TENSORS = {
  'token_embd.weight': [4, 256],
  'blk.0.attn_norm.weight': [256],
  'blk.0.attn_v.weight': [4, 256],
  'blk.0.ffn_down.weight': [4, 96],
};

test('assign gives one scheme with pins and fallbacks, and write follows it', async () => {
  const model = await open(ggufFile(TENSORS));
  const assigned = await assign(model, 'Q4_K', { pin: { '*.attn_v.*': 'q8_0', '*_norm.weight': 'q8_0' } });
  expect(assigned.tensors.map(({ scheme }) => scheme)).toEqual(['q4_k', 'keep', 'q8_0', 'q5_0']);
  expect(assigned.notices).toEqual([expect.stringContaining('changes nothing')]);
  const { tensors } = await rewritten(model, JSON.parse(JSON.stringify(assigned)));
  expect(tensors.map(({ dtype }) => dtype)).toEqual(['Q4_K', 'F32', 'Q8_0', 'Q5_0']);
  await expectFailure(assign(model, 'q4_k', { pin: { attn_v: 'q8_0' } }), 'NOT_FOUND', /matches no tensor/);
  await expectFailure(assign(model, 'q4_k', { pin: { '*_norm.weight': 'q9' } }), 'INVALID_SCHEME', /q9/);
});

test('outline names the files and the formats, and says whether the model is quantized', async () => {
  const path = pathOf(ggufFile(TENSORS));
  const model = await open(path);
  const files = [{ name: basename(path), path }];
  expect(outline(model)).toMatchObject({ files, formats: ['gguf', 'safetensors'], quantized: false });
  expect(outline(await open(await written(model, 'int8', { format: 'safetensors' })))).toMatchObject({
    formats: ['safetensors'],
    quantized: true,
  });
  expect(outline(model).tensors[1]).toMatchObject({ stack: 'blk', layer: 0, kind: 'attn_norm', kept: 'vector' });
});

test('roles are found under any prefix, and only where they belong', async () => {
  const roles = {
    'language_model.lm_head.weight': 'output',
    'language_model.model.embed_tokens.weight': 'token_embd',
    'language_model.model.layers.3.mlp.experts.7.up_proj.weight': 'ffn_up',
    'transformer.h.1.attn.c_proj.weight': 'attn_output',
    'transformer.h.1.mlp.c_proj.weight': 'ffn_down',
    'bert.encoder.layer.2.attention.output.dense.weight': 'attn_output',
    'bert.encoder.layer.2.output.dense.weight': 'ffn_down',
    'layers.2.output.weight': undefined,
    'constructor.weight': undefined,
  };
  const model = await open(safetensorsFile(Object.fromEntries(Object.keys(roles).map((name) => [name, [2, 2]]))));
  const found = outline(model).tensors.map((tensor, index) => ({ ...tensor, name: model.tensors[index].name }));
  expect(byName(found, 'role')).toEqual(roles);
  expect(found[2]).toMatchObject({ stack: 'language_model.model.layers', layer: 3, kind: 'mlp.experts.*.up_proj' });
});

test('assign says once that blocks run along the kernels of convolutions', async () => {
  const model = await open(safetensorsFile({ 'a.weight': [8, 4, 3, 3], 'b.weight': [4, 8, 3, 3] }));
  expect((await assign(model, 'int4:block=32')).notices).toEqual([expect.stringMatching(/only 3 wide.*flat=32/)]);
  expect((await assign(model, 'int4:flat=32')).notices).toEqual([]);
});
