// Tiny models on disk, for the tests of running them.
import { convert, open } from 'quantscope/models';
import { HF_MODELS, hfFiles } from '../../support/hf-models.js';
import { written } from '../../support/model-io.js';
import { folderWith } from '../../support/vitest/files.js';

/** Ids that every tiny model has. */
export const idsOf = (length) => Array.from({ length }, (_, i) => (i * i * 7 + 13 * i + 5) % 256);

/** Three windows of 16 tokens, of which 7 each are scored. */
export const SMALL = { tokens: idsOf(48), context: 16, windows: 3 };

/** One of HF_MODELS, with some settings changed. */
export const variantOf = (name, settings) => ({
  ...HF_MODELS[name],
  config: { ...HF_MODELS[name].config, ...settings },
});

export const openTiny = (name, settings, files) =>
  open(folderWith({ ...hfFiles(variantOf(name, settings)), ...files }));

export const ggufBytes = async (model, choice, options) =>
  written(await convert(model, 'gguf'), choice, { format: 'gguf', workers: 0, ...options });

export const asGguf = async (model, choice, options) =>
  open(new File([await ggufBytes(model, choice, options)], 'other.gguf'));
