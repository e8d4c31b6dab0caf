// A model converts alike however it is stored, and wherever it comes from.
import { basename } from 'node:path';
import { open } from 'quantscope/models';
import { describe, expect, onTestFinished, test } from 'vitest';
import { sizeOf } from '../../support/arrays.js';
import { bytesOf, f32 } from '../../support/bytes.js';
import { HF_MODELS, hfTensors } from '../../support/hf-models.js';
import { valuesOf, written } from '../../support/model-io.js';
import { seeded, uniform } from '../../support/random.js';
import { safetensors } from '../../support/safetensors.js';
import { serveFiles } from '../../support/server.js';
import { dict, torchZip, view } from '../../support/torch.js';
import { folderWith } from '../../support/vitest/files.js';
import { expectFailure } from '../../support/vitest/matchers.js';
import { contentsOf, converted, convertedFrom, filesOf, namesIn } from './support.js';

/** `keys` gives a tensor the storage of another. */
function torchFile(tensors, keys = {}) {
  const viewOf = (name, shape) => view(shape, shape.length > 1 ? [shape[1], 1] : [1], { key: keys[name] ?? name });
  const views = tensors.map(([name, , shape]) => [name, viewOf(name, shape)]);
  const storages = tensors.filter(([name]) => !keys[name]).map(([name, , , bytes]) => [`data/${name}`, bytes]);
  return torchZip(dict(Object.fromEntries(views)), Object.fromEntries(storages));
}

function sharded(tensors, stem, extension, save) {
  const nameOf = (i) => `${stem}-0000${(i % 2) + 1}-of-00002.${extension}`;
  const index = { weight_map: Object.fromEntries(tensors.map(([name], i) => [name, nameOf(i)])) };
  const shards = [0, 1].map((shard) => [nameOf(shard), save(tensors.filter((_, i) => i % 2 === shard))]);
  return { ...Object.fromEntries(shards), [`${stem}.${extension}.index.json`]: JSON.stringify(index) };
}

const LAYOUTS = {
  'model.safetensors': (tensors) => ({ 'model.safetensors': safetensors(tensors) }),
  'pytorch_model.bin': (tensors) => ({ 'pytorch_model.bin': torchFile(tensors) }),
  'model.safetensors.index.json': (tensors) => sharded(tensors, 'model', 'safetensors', safetensors),
  'pytorch_model.bin.index.json': (tensors) => sharded(tensors, 'pytorch_model', 'bin', torchFile),
};

const asFiles = (files, make) => Object.entries(files).map(([path, content]) => make(path, content));

const PLACES = {
  'a folder': folderWith,
  'a folder chosen in a page': (files) =>
    asFiles(files, (path, content) =>
      Object.assign(new File([content], basename(path)), { webkitRelativePath: `tiny/${path}` }),
    ),
  'Files that are named by their paths': (files) => asFiles(files, (path, content) => new File([content], path)),
  async 'a server'(files, entry) {
    const server = await serveFiles((path) => files[path.replace('/tiny/', '')]);
    onTestFinished(server.close);
    return `${server.origin}/tiny/${entry}`;
  },
};

describe.each(['gpt2', 'mistral', 'bert-mean'])('%s', (name) => {
  const tensors = hfTensors(HF_MODELS[name]);
  const card = { 'README.md': '---\nlicense: mit\n---\n' };
  let expected;
  describe.each(Object.keys(LAYOUTS))('in %s', (entry) => {
    test.each(Object.keys(PLACES))('from %s', async (place) => {
      expected ??= await contentsOf(await converted(name, { files: card }));
      const files = filesOf(name, { files: { ...card, 'model.safetensors': undefined, ...LAYOUTS[entry](tensors) } });
      expect(await contentsOf(await convertedFrom(await PLACES[place](files, entry)))).toEqual(expected);
    });
  });
});

test("a head that shares the embedding's storage is left out", async () => {
  const file = torchFile(hfTensors(HF_MODELS.mistral), { 'lm_head.weight': 'model.embed_tokens.weight' });
  const files = { 'model.safetensors': undefined, 'pytorch_model.bin': file };
  const model = await converted('mistral', { files, config: { tie_word_embeddings: true } });
  expect([namesIn(model).at(-1), model.notices]).toEqual(['output_norm.weight', []]);
});

test('weights that come alone are told what they lack', () =>
  expectFailure(convertedFrom(filesOf('llama')['model.safetensors']), 'NOT_FOUND', /config\.json.*whole folder/));

function codes(name, dtype, shape, mask = 0xff) {
  const next = seeded(name.length + shape[0]);
  const length = sizeOf(shape) * (dtype.endsWith('32') ? 4 : 1);
  return [name, dtype, shape, Uint8Array.from({ length }, () => (256 * next()) & mask)];
}
const scales = (name, shape) => [name, 'F32', shape, bytesOf(uniform(sizeOf(shape), 5).map((x) => 0.02 + x / 100))];

/** Each gives a config, and the parts of a matrix with random codes. tests/lib/open checks how they are decoded. */
const PACKINGS = {
  MLX: [
    { quantization: { bits: 4, group_size: 32 } },
    (stem, rows, columns) => [
      codes(`${stem}.weight`, 'U32', [rows, columns / 8]),
      ...['scales', 'biases'].map((part) => scales(`${stem}.${part}`, [rows, columns / 32])),
    ],
  ],
  GPTQ: [
    { quantization_config: { quant_method: 'gptq', bits: 4, group_size: 32 } },
    (stem, rows, columns) => [
      codes(`${stem}.qweight`, 'I32', [columns / 8, rows]),
      codes(`${stem}.qzeros`, 'I32', [columns / 32, rows / 8], 0x77),
      scales(`${stem}.scales`, [columns / 32, rows]),
    ],
  ],
  bitsandbytes: [
    { quantization_config: { quant_method: 'bitsandbytes' } },
    (stem, rows, columns) => [codes(`${stem}.weight`, 'I8', [rows, columns]), scales(`${stem}.SCB`, [rows])],
  ],
  FP8: [
    { quantization_config: { quant_method: 'fp8' } },
    (stem, rows, columns) => [
      codes(`${stem}.weight`, 'F8_E4M3', [rows, columns], 0xbf),
      scales(`${stem}.weight_scale`, [rows, 1]),
      scales(`${stem}.input_scale`, [1]),
    ],
  ],
};

describe.each(Object.entries(PACKINGS))('%s', (packing, [config, pack]) => {
  // Packing libraries turn GPT-2's matrices into linear layers, outputs first.
  test.each(['llama', 'gpt-neox', ...(packing === 'FP8' ? [] : ['gpt2'])])(
    '%s converts as its values do',
    async (name) => {
      const plain = hfTensors(HF_MODELS[name]);
      const isPacked = ([tensor, , shape]) => shape.length === 2 && /\.\d\./.test(tensor);
      const parts = ([tensor, , shape]) =>
        pack(tensor.replace('.weight', ''), ...(name === 'gpt2' ? shape.toReversed() : shape));
      const folder = folderWith(
        filesOf(name, { config, tensors: plain.flatMap((row) => (isPacked(row) ? parts(row) : [row])) }),
      );
      const source = await open(folder);
      async function decoded([tensor, , [rows, columns]]) {
        const values = await valuesOf(source, tensor);
        const stored =
          name === 'gpt2' ? values.map((_, i) => values[(i % columns) * rows + Math.floor(i / columns)]) : values;
        return [tensor, 'F32', [rows, columns], f32(stored)];
      }
      const twin = await converted(name, {
        tensors: await Promise.all(plain.map((row) => (isPacked(row) ? decoded(row) : row))),
      });
      const model = await convertedFrom(folder);
      expect(await contentsOf(model)).toEqual(await contentsOf(twin));
      const rewritten = async (each) =>
        contentsOf(await open(await written(each, 'q8_0', { format: 'gguf', workers: 0 })));
      expect(await rewritten(model)).toEqual(await rewritten(twin));
    },
  );
});
