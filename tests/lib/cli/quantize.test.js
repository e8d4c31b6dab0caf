// From a Hugging Face folder to GGUF on the command line, and what a run reports.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { convert, open } from 'quantscope/models';
import { describe, expect, test } from 'vitest';
import { parseFlags, toByteCount } from '../../../dist/lib/cli/arguments.js';
import { formatBytes } from '../../../dist/lib/cli/terminal.js';
import { f32, u32 } from '../../support/bytes.js';
import { fromRoot } from '../../support/folders.js';
import { entry } from '../../support/gguf.js';
import { byName, written } from '../../support/model-io.js';
import { ggufFile, safetensorsFile } from '../../support/models.js';
import { commandsIn } from '../../support/vitest/files.js';

const WIDTH = 256;
const MATRICES = ['q', 'k', 'v', 'o'].map((part) => `self_attn.${part}`).concat('mlp.gate', 'mlp.up', 'mlp.down');
const V = 'blk.0.attn_v.weight';
const LETTERS = [...'abcdefgh'];

const FILES = {
  'm/model.safetensors': safetensorsFile({
    'model.embed_tokens.weight': [LETTERS.length + 1, WIDTH],
    'model.norm.weight': [WIDTH],
    'model.layers.0.input_layernorm.weight': [WIDTH],
    'model.layers.0.post_attention_layernorm.weight': [WIDTH],
    ...Object.fromEntries(MATRICES.map((name) => [`model.layers.0.${name}_proj.weight`, [WIDTH, WIDTH]])),
  }),
  'm/config.json': JSON.stringify({
    ...{ model_type: 'llama', hidden_size: WIDTH, intermediate_size: WIDTH, num_hidden_layers: 1 },
    ...{ num_attention_heads: 4, vocab_size: LETTERS.length + 1, tie_word_embeddings: true },
  }),
  'm/tokenizer.json': JSON.stringify({
    added_tokens: [],
    normalizer: { type: 'NFC' },
    pre_tokenizer: { type: 'ByteLevel', add_prefix_space: false, use_regex: true },
    decoder: { type: 'ByteLevel' },
    model: {
      type: 'BPE',
      vocab: Object.fromEntries([...LETTERS, 'ab'].map((token, id) => [token, id])),
      merges: ['a b'],
    },
  }),
  'm/merges.txt': 'a b',
  // llama-imatrix's older form, with one entry.
  'i.dat': Buffer.concat([u32(1), u32(V.length), Buffer.from(V), u32(1), u32(WIDTH), f32(Array(WIDTH).fill(2))]),
};

const setUp = (files = FILES) => commandsIn(files);

describe('a folder', () => {
  test("is converted for GGUF output only, and the conversion's notices are shown", async () => {
    const { run, json, at } = setUp();
    expect(run('quantize m -s q8_0 -o o.gguf -q').stderr).toMatch(/^Warning: .*NFC/m);
    const converted = await convert(await open(at('m')), 'gguf');
    expect(readFileSync(at('o.gguf')).equals(await written(converted, 'q8_0', { format: 'gguf' }))).toBe(true);
    expect(json('quantize m -s q8_0 -o o')).toMatchObject({ format: 'safetensors', converted: false });
  });

  test('takes a mix, an importance matrix, pins and a saved analysis', async () => {
    const { json, at } = setUp();
    const first = json('quantize m -s q4_k_m --imatrix i.dat --save-analysis a.json -o o');
    expect(first).toMatchObject({ mix: 'Q4_K_M', format: 'gguf', converted: true, bytes: statSync(at('o')).size });
    expect(first.bytes / first.maxBytes).toBeGreaterThan(0.98);
    expect((await open(at('o'))).metadata).toMatchObject({ 'general.file_type': 15, 'quantize.imatrix.file': 'i.dat' });
    expect(JSON.parse(readFileSync(at('a.json')))).toMatchObject({ weighted: true, sample: { rows: 32 } });
    json('quantize m --max-size 0.25MB --imatrix i.dat --analysis a.json --pin *attn_v*=q8_0 -o p.gguf');
    expect(statSync(at('p.gguf')).size).toBeLessThanOrEqual(250_000);
    expect(byName((await open(at('p.gguf'))).tensors, 'dtype')[V]).toBe('Q8_0');
  });

  test.each([
    [
      '-s q4_k --pin *v_proj*=q8_0 -o o.gguf',
      2,
      /only the source's names.*v_proj\.weight" becomes "blk\.0\.attn_v\.weight"/,
    ],
    ['-s q4_k --pin *nothing*=q8_0 -o o.gguf', 1, /matches no tensor.*token_embd/],
    ['-s q4_k --imatrix i.dat -o o.safetensors', 2, /needs GGUF output/],
    ['-s Q4_K_M -o o.safetensors', 2, /Q4_K_M is the size of a GGUF file/],
    ['-s Q3_K_S --pin *=q8_0 -o o.gguf', 1, /cannot fit in the size of Q3_K_S: the minimum is 0\.\d+ MB/],
    ['-s IQ2_XS -o o.gguf', 2, /does not write llama\.cpp's IQ2_XS/],
    ['-s Q4_K_M --dry-run --save-analysis a.json', 2, /cannot be used together/],
    ['-s q4_k --json -o -', 2, /--json takes standard output/],
  ])('refuses %s', (flags, status, message) => {
    const { cwd, run } = setUp();
    expect(run(`quantize m ${flags}`, status).stderr).toMatch(message);
    expect(readdirSync(cwd)).toEqual(['i.dat', 'm']);
  });

  test("an analysis under the source's names is told apart", () => {
    const { run } = setUp();
    run('compare m -s q4_k -o a.json');
    expect(run('quantize m -s Q4_K_M --analysis a.json -o o.gguf', 2).stderr).toMatch(/has the source's names/);
  });

  test.each([
    ['quantize m -s Q4_K_M -o o.gguf --save-analysis', 'm/tokenizer.json'],
    ['quantize m/model.safetensors -s q8_0 --format gguf -o', 'm/merges.txt'],
    ['quantize m --max-size 1MB -o o.safetensors --save-analysis', 'm/config.json'],
    ['compare m -o', 'm/config.json'],
  ])('"%s" does not write over %s', (line, name) => {
    const { run, at } = setUp();
    expect(run(`${line} ${name}`, 1).stderr).toMatch(/it is the input/);
    expect(readFileSync(at(name), 'utf8')).toBe(FILES[name]);
  });

  test('compare converts it for an importance matrix, or says why it cannot', () => {
    const { tensors, weighted } = setUp().json('compare m -s q4_k --imatrix i.dat');
    expect([weighted, tensors.some(({ name }) => name === V)]).toEqual([true, true]);
    const { 'm/config.json': _, ...bare } = FILES;
    expect(setUp(bare).run('compare m --imatrix i.dat', 1).stderr).toMatch(/importance matrix.*config\.json/);
  });
});

test.each(['-s Q5_K_M', '-s q4_k --imatrix i.dat --format gguf', '-s int4:block=32', '--max-size 0.3MB'])(
  'a dry run of %s writes nothing, and gives the size of the real run',
  (flags) => {
    const { cwd, run, json, at } = setUp();
    const { stdout } = run(`quantize m ${flags} --dry-run`);
    const dry = json(`quantize m ${flags} --dry-run -o o`);
    expect(readdirSync(cwd)).toEqual(['i.dat', 'm']);
    const real = json(`quantize m ${flags} -o o`);
    const { size } = statSync(at('o'));
    expect(stdout).toContain(`(${size.toLocaleString('en')} bytes)`);
    expect(dry).toMatchObject({ written: false, bytes: size, tensors: real.tensors });
    expect(real).toMatchObject({ written: true, bytes: size });
  },
);

describe('the command that runs the file', () => {
  const kind = (name) => [entry.string('general.architecture', name), entry.string('tokenizer.ggml.model', 'gpt2')];
  const file = `'it'\\''s $x.gguf'`;

  test.each([
    [`llama-cli -m ${file}`, [...kind('llama'), entry.string('tokenizer.chat_template', '')]],
    [`llama-completion -m ${file} -p 'Once upon a time' -n 64`, kind('gpt2')],
    [`llama-embedding -m ${file} -p 'Hello, world'`, [...kind('qwen3'), entry.u32('qwen3.pooling_type', 3)]],
    [
      `llama-embedding -m ${file} -p 'Hello, world' --pooling mean`,
      [...kind('bert'), entry.bool('bert.attention.causal', false)],
    ],
    [`llama-cli -m BASE_MODEL.gguf --lora ${file}`, [entry.string('general.type', 'adapter')]],
    [`llama-cli -m LANGUAGE_MODEL.gguf --mmproj ${file}`, [entry.string('general.architecture', 'clip')]],
    [undefined, [entry.string('general.architecture', 'flux')]],
  ])('is %s', (command, entries) => {
    const { run } = setUp({ 'm.gguf': ggufFile({ 'a.weight': [2, 32] }, entries) });
    const { stderr } = run('quantize m.gguf -s q8_0 -o', 0, "it's $x.gguf");
    expect(/Run it with: (.*)\n$/.exec(stderr)?.[1]).toBe(command);
  });
});

test('sizes are in MB, and the stated minimum can be typed', () => {
  const sizes = [0, 7, 3634, 999_400, 105_453_184, 4.5e9].map((bytes) => formatBytes(bytes));
  expect(sizes).toEqual(['0.00 MB', '0.000007 MB', '0.00363 MB', '0.999 MB', '105.45 MB', '4500.00 MB']);
  const { run, json } = setUp();
  const [, least] = /minimum is (\S+ MB)/.exec(run('quantize m --max-size 1kB -o o.gguf', 1).stderr);
  expect(json('quantize m -o o.gguf', '--max-size', least).bytes).toBeGreaterThan(0.99 * toByteCount(least));
});

test.each(['--json', '--csv'])('compare %s warns of a quantized source', (flag) => {
  const { run } = setUp();
  run('quantize m -s q8_0 -o o.gguf');
  expect(run(`compare o.gguf -s q4_0 -q ${flag}`).stderr).toMatch(/^Warning: The source is already quantized \(Q8_0\)/);
  expect(run(`compare m -s q4_0 ${flag}`).stderr).toBe('');
});

test('formats folds the widths of integers, but not in JSON', () => {
  const { run, json } = setUp({});
  expect(run('formats').stdout.match(/^(u?int|fixed)\d+( to \w+)?/gm)).toEqual([
    'int2 to int16',
    'uint2 to uint16',
    'fixed4 to fixed16',
  ]);
  expect(json('formats').filter(({ name }) => /^(u?int|fixed)\d/.test(name))).toHaveLength(43);
});

test.each(readdirSync(fromRoot('web/cli/commands')).map((name) => name.replace('.ts', '')))(
  'the help of %s has examples, with flags that it takes',
  async (name) => {
    const { [name]: command } = await import(`../../../dist/lib/cli/commands/${name}.js`);
    const [, examples] = setUp({}).run(`${name} --help`).stdout.split('Examples:\n');
    const lines = examples.match(/(?<=^ {2}quantscope ).*/gm);
    expect(lines.length).toBeGreaterThan(0);
    for (const line of lines) expect(parseFlags(line.split(' '), command.flags).files[0]).toBe(name);
  },
);
