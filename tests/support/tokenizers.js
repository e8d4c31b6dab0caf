// The tokenizers of tests/data/tokenizers, each beside the smallest model that can carry it.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { convert, open } from 'quantscope/models';
import { fromRoot, withScratch, writeFiles } from './folders.js';
import { safetensors } from './safetensors.js';

const DATA = fromRoot('tests/data/tokenizers');
const expected = JSON.parse(readFileSync(join(DATA, 'expected.json'), 'utf8'));

/** `ids` are the tokenizer's for `texts`. `keys` are those of llama.cpp's converter, where they were recorded. */
export const CASES = expected.cases.map((each) => ({
  ...each,
  name: [each.folder, ...each.without].join(' without '),
  texts: { ...expected.texts, ...each.texts },
}));

const WIDTH = 4;
const [ROW, SQUARE] = [[WIDTH], [WIDTH, WIDTH]];
const SETTINGS = {
  hidden_size: WIDTH,
  intermediate_size: WIDTH,
  num_hidden_layers: 1,
  num_attention_heads: 1,
  max_position_embeddings: WIDTH,
  tie_word_embeddings: true,
};

const each = (prefix, stems, parts) =>
  stems.flatMap((stem) => Object.entries(parts).map(([part, shape]) => [`${prefix}${stem}.${part}`, shape]));

const SHAPES = {
  llama: (rows) => [
    ['model.embed_tokens.weight', [rows, WIDTH]],
    ...each('model.', ['norm', 'layers.0.input_layernorm', 'layers.0.post_attention_layernorm'], { weight: ROW }),
    ...each('model.layers.0.self_attn.', ['q_proj', 'k_proj', 'v_proj', 'o_proj'], { weight: SQUARE }),
    ...each('model.layers.0.mlp.', ['gate_proj', 'up_proj', 'down_proj'], { weight: SQUARE }),
  ],
  bert: (rows) => [
    ['embeddings.word_embeddings.weight', [rows, WIDTH]],
    ['embeddings.token_type_embeddings.weight', [2, WIDTH]],
    ['embeddings.position_embeddings.weight', SQUARE],
    ...each('embeddings.', ['LayerNorm'], { weight: ROW, bias: ROW }),
    ...each('encoder.layer.0.', ['attention.output.LayerNorm', 'output.LayerNorm'], { weight: ROW, bias: ROW }),
    ...each('encoder.layer.0.attention.self.', ['query', 'key', 'value'], { weight: SQUARE, bias: ROW }),
    ...each('encoder.layer.0.', ['attention.output.dense', 'intermediate.dense', 'output.dense'], {
      weight: SQUARE,
      bias: ROW,
    }),
  ],
};

/** The config and weights of a Llama or a BERT, all zeros. `config` needs only `model_type` and `vocab_size`. */
export function carrier(config) {
  const zeros = ([name, shape]) => [name, 'F32', shape, Buffer.alloc(shape.reduce((a, b) => a * b, 4))];
  return {
    'config.json': JSON.stringify({ ...SETTINGS, ...config }),
    'model.safetensors': safetensors(SHAPES[config.model_type](config.vocab_size).map(zeros)),
  };
}

/**
 * A model's files, by name. `changes` gives a file new content, or null to leave it out, or a function that edits its
 * parsed JSON in place.
 */
export function tokenizerModel(folder, changes = {}) {
  const names = readdirSync(join(DATA, folder), { recursive: true });
  const files = Object.fromEntries(
    names
      .filter((name) => statSync(join(DATA, folder, name)).isFile())
      .map((name) => [name.replaceAll('\\', '/'), readFileSync(join(DATA, folder, name))]),
  );
  for (const [name, change] of Object.entries(changes)) {
    if (change === null) delete files[name];
    else if (typeof change === 'function') {
      const json = JSON.parse(files[name]);
      change(json);
      files[name] = JSON.stringify(json);
    } else files[name] = change;
  }
  return { ...files, ...carrier(JSON.parse(files['config.json'])) };
}

export const filesOf = ({ folder, without }) =>
  tokenizerModel(folder, Object.fromEntries(without.map((name) => [name, null])));

/** The notices and the `tokenizer.*` settings of the converted model, whose keys lose `tokenizer.` and `ggml.`. */
export const convertTokenizer = (files) =>
  withScratch(async (folder) => {
    writeFiles(folder, files);
    const model = await open(folder);
    try {
      const { metadata, notices } = await convert(model, 'gguf');
      return { keys: tokenizerKeys(metadata), notices: notices.filter((notice) => !notice.includes('--pooling')) };
    } finally {
      model.close();
    }
  });

export const tokenizerKeys = (metadata) =>
  Object.fromEntries(
    Object.entries(metadata)
      .filter(([key]) => key.startsWith('tokenizer.'))
      .map(([key, value]) => [key.replace(/^tokenizer\.(ggml\.)?/, ''), value]),
  );
