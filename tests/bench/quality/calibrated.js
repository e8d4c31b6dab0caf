// Calibrated files beside llama-quantize's with an importance matrix from the same tokens.
import assert from 'node:assert/strict';
import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { analyze, open, plan, planSchemes } from 'quantscope/models';
import { calibrate } from 'quantscope/run';
import { calibrators } from '../../../dist/lib/models/importance/calibration.js';
import { PASSAGES } from '../../../dist/lib/run/text/bundled/evaluation.js';
import { bundledText } from '../../../dist/lib/run/text/bundled.js';
import { removeFolder, tempFolder } from '../../support/folders.js';
import { f16File, LANGUAGE_MODELS, MINILM, prepared, shortName, textFile } from '../run/models.js';
import { llamaEmbeddings, meanCosine } from '../run/references.js';
import { save, workers } from './files.js';
import * as llama from './llama.js';

const [smollm2, gpt2, pythia] = LANGUAGE_MODELS;
export const MODELS = { smollm2, gpt2, pythia, minilm: MINILM, larger: 'HuggingFaceTB/SmolLM2-360M-Instruct' };

const MIX = 'Q4_K_M';
const PROSE = { text: llama.EVALUATION, context: 512, chunks: 8 };
const isChinese = (text) => /\p{sc=Han}/u.test(text) && !/\p{sc=Hiragana}/u.test(text);
/** Passages of the bundled evaluation text. */
const KINDS = {
  Code: (text) => /^(def |function |this\.)/.test(text),
  Chinese: isChinese,
  'Russian, Arabic, Hindi': (text) => /[\p{sc=Cyrillic}\p{sc=Arabic}\p{sc=Devanagari}]/u.test(text),
};

const figure = (value) => value.toPrecision(3);

/** One model's files, each made once. */
async function makerFor(source, folder) {
  const model = await open(source);
  const calibration = await calibrate(model, { workers });
  const analysisWith = (options) => analyze(model, planSchemes('gguf'), { sample: { rows: 32 }, workers, ...options });
  const measured = await analysisWith({ calibration });
  const made = new Map();
  const once = async (name, make) => {
    const path = join(folder, `${name}.gguf`);
    if (!made.has(name)) made.set(name, { path, ...(await make(path)) });
    return made.get(name);
  };
  const ours = (name, mix, analysis, options) =>
    once(name, async (path) => {
      const chosen = await plan(model, await analysis(), { format: 'gguf', maxBytes: mix });
      await save(model, chosen, path, options);
      return { predicted: chosen.predictedKl ?? chosen.predictedDrift };
    });
  return {
    model,
    calibration,
    calibrated: (mix, name = mix, options = { calibration }) => ours(name, mix, () => measured, options),
    byRoles: (name, options) => ours(name, MIX, () => analysisWith(options), options),
    theirs: (mix, imatrix) =>
      once(`llama-${mix}-${Boolean(imatrix)}`, (path) =>
        llama.quantize(source, path, mix, imatrix ? ['--imatrix', imatrix] : []),
      ),
  };
}

/** The file as it is without some of the method, which no option turns off. */
async function without({ calibration, calibrated }, name, change) {
  const { measured } = calibrators.get(calibration);
  const whole = { ...measured };
  Object.assign(measured, change(whole));
  try {
    return await calibrated(MIX, name);
  } finally {
    Object.assign(measured, whole);
  }
}

const rowsApart = () => ({ corrects: false, moments: new Map() });
const equalTokens = ({ inputs }) => ({
  ...rowsApart(),
  inputs: inputs.map((input) => (input.rows ? input : { ...input, weights: input.weights.map(() => 1) })),
});

async function* languageRows(source, files, wanted) {
  const { calibration } = files;
  const { importance, windows: chunks } = calibration;
  const text = await textFile(await bundledText('calibration'));
  const imatrix = await llama.imatrix(source, { text, context: 512, chunks });
  const known = new Map();
  async function klOf({ path }, passage) {
    const key = `${path} ${passage.text}`;
    if (!known.has(key)) known.set(key, (await llama.divergence(path, await llama.baseline(source, passage))).kl);
    return known.get(key);
  }
  async function row(label, mix, file, passage = PROSE) {
    const theirs = await files.theirs(mix, imatrix);
    // llama.cpp's record of its matrix takes some bytes, and ours may too.
    assert.ok(statSync(file.path).size <= statSync(theirs.path).size + 512);
    return { label, ours: await klOf(file, passage), theirs: await klOf(theirs, passage) };
  }

  for (const mix of wanted.includes('sizes') ? [MIX, 'Q3_K_S', 'Q5_K_M'] : []) {
    const file = await files.calibrated(mix);
    yield { ...(await row(`${mix}, prose`, mix, file)), predicted: file.predicted };
  }
  for (const [kind, isOfKind] of wanted.includes('texts') ? Object.entries(KINDS) : []) {
    const passage = { text: await textFile(PASSAGES.filter(isOfKind).join('\n\n')), context: 256, chunks: 8 };
    const plain = await klOf(await files.byRoles('plain'), passage);
    yield { ...(await row(`${MIX}, ${kind}`, MIX, await files.calibrated(MIX), passage)), plain };
  }
  const steps = {
    'the plan by roles': () => files.byRoles('plain'),
    'with importance': () => files.byRoles('importance', { importance }),
    'with measured sensitivity': () => files.calibrated(MIX, 'sensitivity', { importance }),
    'with feedback': () => without(files, 'feedback', equalTokens),
    'with weights for the tokens': () => without(files, 'tokens', rowsApart),
    'with feedback across rows': () => without(files, 'rows', () => ({ corrects: false })),
    'making up for earlier layers': () => files.calibrated(MIX),
  };
  for (const [index, [label, make]] of wanted.includes('steps') ? Object.entries(steps).entries() : []) {
    yield await row(`Step ${index + 1}: ${label}`, MIX, await make());
  }
}

/** llama-quantize gets quantscope's importance matrix, which has the same sentences. */
async function* embeddingRows(source, files, folder) {
  const { sentences } = await prepared(files.model, {});
  const original = await llamaEmbeddings(source, sentences, []);
  const driftOf = async ({ path }) => 1 - meanCosine(original, await llamaEmbeddings(path, sentences, []));
  const imatrix = join(folder, 'imatrix.gguf');
  writeFileSync(imatrix, files.calibration.serializeImportance());
  const file = await files.calibrated(MIX);
  const [ours, theirs] = [await driftOf(file), await driftOf(await files.theirs(MIX, imatrix))];
  const plain = await driftOf(await files.byRoles('plain'));
  yield { label: `${MIX}, 1 − cosine`, ours, theirs, plain, predicted: file.predicted };
}

export async function* calibrated(models, wanted) {
  yield '| Model | Size and text | Calibrated | `llama-quantize` | Ratio | Predicted | Uncalibrated |';
  yield '|---|---|--:|--:|--:|--:|--:|';
  for (const name of models.map((each) => MODELS[each])) {
    const [source, folder] = [await f16File(name), tempFolder()];
    try {
      const files = await makerFor(source, folder);
      const rows = name === MINILM ? embeddingRows(source, files, folder) : languageRows(source, files, wanted);
      for await (const { label, ours, theirs, predicted, plain } of rows) {
        const others = [predicted, plain].map((value) => (value === undefined ? '' : figure(value)));
        yield `| ${[shortName(name), label, figure(ours), figure(theirs), (ours / theirs).toFixed(2), ...others].join(' | ')} |`;
      }
      files.model.close();
    } finally {
      removeFolder(folder);
    }
  }
}
