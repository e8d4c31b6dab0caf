// What lies beside the weights and changes what the model does: stop tokens, Sentence Transformers' steps, an adapter.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { checkWritable, convert, diff, open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { byteTokenizer } from '../../support/hf-tokenizers.js';
import { safetensorsFile } from '../../support/models.js';
import { folderWith } from '../../support/vitest/files.js';
import { expectFailure, saying } from '../../support/vitest/matchers.js';
import { converted, convertedFrom, filesOf } from './support.js';

const asJson = (files) => Object.fromEntries(Object.entries(files).map(([name, its]) => [name, JSON.stringify(its)]));

describe('stop tokens', () => {
  const endsOf = ({ metadata }) => ['eos', 'eom', 'eot'].map((role) => metadata[`tokenizer.ggml.${role}_token_id`]);
  const stopping = (generation, config, files) =>
    converted('llama', { config, files: { ...asJson({ 'generation_config.json': generation }), ...files } });

  test.each([
    [{ eos_token_id: 257 }, {}, []],
    [{ eos_token_id: 30 }, {}, [30]],
    [{ eos_token_id: [257, 30, 30] }, {}, [30]],
    [{ eos_token_id: [30, 257, 0] }, {}, [30, 0]],
    [{}, { eos_token_id: [257, 30] }, [30]],
    [{}, { eos_token_id: 2 }, []],
    [{ eos_token_id: 257 }, { eos_token_id: [257, 30] }, []],
  ])('from %j and the config %j are %j', async (generation, config, [eom, eot]) => {
    const model = await stopping(generation, config);
    expect([endsOf(model), model.notices]).toEqual([[257, eom, eot], []]);
  });

  test('that llama.cpp knows by their text take no key', async () => {
    const config = { ...JSON.parse(byteTokenizer()['tokenizer_config.json']), eos_token: 'th' };
    const model = await stopping({ eos_token_id: [256, 257] }, {}, asJson({ 'tokenizer_config.json': config }));
    expect(endsOf(model)).toEqual([256, undefined, undefined]);
  });

  test('that cannot be written get a notice', async () => {
    const { notices } = await stopping({ eos_token_id: [65, 66, 67, 9999, 'x'], stop_strings: ['END'] });
    expect(notices).toEqual([saying('ends a reply at "C", "END", which'), saying('eos_token_id 9999, "x",')]);
  });
});

describe("Sentence Transformers' steps", () => {
  const [INPUT, MODEL] = ['sentence_bert_config.json', 'config_sentence_transformers.json'];
  const prompts = { query: 'query: ', document: '' };

  test.each([
    [{ [INPUT]: { max_seq_length: 12 } }, ['cut longer texts to 12 tokens']],
    [{ [INPUT]: { max_seq_length: '12' } }, ['cut longer texts to 12 tokens']],
    [{ 'tokenizer_config.json': { model_max_length: 12 } }, ['cut longer texts to 12 tokens']],
    [{ 'tokenizer_config.json': { model_max_length: 1e30 } }, []],
    [{ [INPUT]: { max_seq_length: 256, do_lower_case: true } }, []],
    [
      { [MODEL]: { prompts, default_prompt_name: 'query', truncate_dim: 8 } },
      ['prompt "query: "', 'cut each to 8 values'],
    ],
    [{ [MODEL]: { prompts, default_prompt_name: 'document', truncate_dim: null } }, []],
    [
      { [MODEL]: { prompts }, '1_Pooling/config.json': { pooling_mode: 'mean', include_prompt: false } },
      ['--pooling none'],
    ],
  ])('in %j give the notices %j', async (files, words) => {
    const { notices } = await converted('bert-mean', { files: asJson(files) });
    expect(notices.filter((notice) => notice.startsWith('Sentence'))).toEqual(words.map(saying));
  });

  test('include lower case where the tokenizer keeps capitals', async () => {
    const { notices } = await converted('qwen3-last-token', { files: asJson({ [INPUT]: { do_lower_case: true } }) });
    expect(notices).toEqual([saying('do_lower_case')]);
  });

  test("are found when a shell lists the folder's entries, and its usual files get no notice", async () => {
    const folder = folderWith(filesOf('bert-mean', { files: { 'README.md': '# A', 'eval/scores.csv': '1,2' } }));
    const model = await open(readdirSync(folder).map((name) => join(folder, name)));
    expect(model.notices).toEqual([`Skipped files that are not part of the model: ${join(folder, 'eval')}.`]);
    expect((await convert(model, 'gguf')).metadata['bert.pooling_type']).toBe(1);
    await expectFailure(open([join(folder, '1_Pooling'), join(folder, 'README.md')]), 'NOT_FOUND', /holds no/);
  });
});

test('an adapter beside its base is never dropped in silence', async () => {
  const files = {
    'adapter_config.json': '{}',
    'adapter_model.safetensors': safetensorsFile({ 'q.lora_A.weight': [4, 64] }),
  };
  const folder = folderWith(filesOf('llama', { files }));
  const [model, base] = [await open(folder), await open(join(folder, 'model.safetensors'))];
  await expectFailure(
    convert(model, 'gguf'),
    'UNSUPPORTED',
    /adapter_model.safetensors.*Merge it first.*name its weights/,
  );
  expect(checkWritable(model, 'safetensors')).toEqual([saying('Merge it first')]);
  expect(await diff(base, model)).toMatchObject({
    match: 'unknown',
    notices: [saying('other model also holds the adapter')],
  });
  expect(checkWritable(await convertedFrom(join(folder, 'model.safetensors')), 'gguf')).toEqual([]);
});
