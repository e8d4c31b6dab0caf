// What the tests of converted tensors and settings share.
import { readFileSync } from 'node:fs';
import { convert, open } from 'quantscope/models';
import { fromRoot } from '../../support/folders.js';
import { digest } from '../../support/gguf-cases.js';
import { HF_MODELS, hfFiles, hfTensors } from '../../support/hf-models.js';
import { folderWith } from '../../support/vitest/files.js';

export const recorded = (name) => JSON.parse(readFileSync(fromRoot(`tests/data/convert/${name}.json`), 'utf8'));

const weights = {};

/** A tiny model's files. `config` is merged over its own, but the weights stay. A file that is undefined is left out. */
export function filesOf(name, { config, tensors, files } = {}) {
  const model = HF_MODELS[name];
  weights[name] ??= hfTensors(model);
  const all = {
    ...hfFiles(model, tensors ?? weights[name]),
    'config.json': JSON.stringify({ ...model.config, ...config }),
    ...files,
  };
  return Object.fromEntries(Object.entries(all).filter(([, content]) => content !== undefined));
}

export const convertedFrom = async (source) => convert(await open(source), 'gguf');
export const converted = (name, changes) => convertedFrom(folderWith(filesOf(name, changes)));

export const namesIn = (model) => model.tensors.map(({ name }) => name);

/** All that a converted model holds, but its name and the types of its tensors. */
export async function contentsOf(model) {
  const { 'general.name': _, ...metadata } = model.metadata;
  const read = async ({ name, shape }) => `${name} ${shape} ${digest((await model.read(name)).data)}`;
  return { metadata, tensors: await Promise.all(model.tensors.map(read)) };
}
