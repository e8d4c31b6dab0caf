// A Hugging Face tokenizer as the `tokenizer.*` settings of a GGUF file.
import { damaged, quoted } from '../../limits.js';
import { cannotConvert, type Folder, missingFile } from '../folder.js';
import type { Setting } from '../metadata.js';
import { addTokens } from './added.js';
import { byteLevel } from './byte-level.js';
import { chatSettings } from './chat.js';
import { type Definition, readOlderFiles, readTokenizerJson } from './definition.js';
import { readConfig, type TokenizerConfig } from './files.js';
import { fromDefinition, fromModelFile } from './sentencepiece.js';
import { parseSentencePiece } from './sentencepiece-file.js';
import { specialSettings } from './special.js';
import { isPadded, TOKEN_TYPE, type Vocabulary } from './vocabulary.js';
import { markWordStart, wordPiece } from './wordpiece.js';

/** What llama.cpp's converter gives a row that has no token. */
const PADDING_SCORE = -10000;

async function readModelFile(folder: Folder) {
  const bytes = await folder.bytes('tokenizer.model');
  return bytes && parseSentencePiece(bytes);
}

async function vocabularyOf(definition: Definition, folder: Folder, config: TokenizerConfig, rows: number) {
  const { model, preTokenizers } = definition;
  if (model.type === 'WordPiece') return wordPiece(definition, config, rows);
  for (const option of ['continuing_subword_prefix', 'end_of_word_suffix'] as const) {
    if (model[option]) throw cannotConvert(`the tokenizer's BPE has the ${option} ${quoted(model[option])}`);
  }
  const isByteLevel = !model.byte_fallback || preTokenizers.some(({ type }) => type === 'ByteLevel');
  if (isByteLevel) return byteLevel(definition, config, rows);
  return fromDefinition(definition, await readModelFile(folder), config, rows);
}

/** With its added tokens. The parsed tokenizer.json, which is large, does not outlive this. */
async function readVocabulary(folder: Folder, config: TokenizerConfig, architecture: string, rows: number) {
  const json = await readTokenizerJson(folder);
  const file = json ? undefined : await readModelFile(folder);
  const definition = json ?? (file ? undefined : await readOlderFiles(folder, config, architecture));
  const vocabulary = definition
    ? await vocabularyOf(definition, folder, config, rows)
    : file && fromModelFile(file, config, rows);
  if (!vocabulary) throw missingFile('tokenizer (tokenizer.json, tokenizer.model, vocab.json or vocab.txt)');
  await addTokens(vocabulary, folder, definition, config, rows);
  return { vocabulary, postProcessors: definition?.postProcessors };
}

/** One token for each row. */
function tokenSettings(vocabulary: Vocabulary, rows: number): Setting[] {
  const { model, scores } = vocabulary;
  const forRows = <T>(value: (id: number) => T) => Array.from({ length: rows }, (_, id) => value(id));
  const types = forRows((id) => vocabulary.types[id] ?? TOKEN_TYPE.unused);
  const tokens = forRows((id) => {
    const token = vocabulary.tokens[id] ?? `[PAD${id}]`;
    return model === 'bert' ? markWordStart(token, types[id]) : token;
  });
  const seen = new Set<string>();
  for (const token of tokens) {
    if (seen.has(token)) throw cannotConvert(`the token ${quoted(token)} has two ids, which llama.cpp does not load`);
    seen.add(token);
  }
  const settings: Setting[] = [
    ['tokenizer.ggml.tokens', 'string', tokens],
    ['tokenizer.ggml.token_type', 'i32', types],
  ];
  if (scores) settings.push(['tokenizer.ggml.scores', 'f32', forRows((id) => scores[id] ?? PADDING_SCORE)]);
  return settings;
}

/**
 * `model.config` is config.json, `model.generation` is generation_config.json, and `model.rows` counts the rows of the
 * token embedding. The token list is padded to that length. `notices` say where llama.cpp will give other tokens than the
 * tokenizer does.
 */
export async function tokenizerSettings(
  folder: Folder,
  model: { architecture: string; config: Record<string, unknown>; generation: Record<string, unknown>; rows: number },
): Promise<{ settings: Setting[]; notices: string[] }> {
  const { architecture, rows } = model;
  const config = await readConfig(folder);
  const { vocabulary, postProcessors } = await readVocabulary(folder, config, architecture, rows);
  vocabulary.tokens.length = rows;
  const settings: Setting[] = [
    ['tokenizer.ggml.model', 'string', vocabulary.model],
    ['tokenizer.ggml.pre', 'string', vocabulary.pre],
    ...tokenSettings(vocabulary, rows),
    ...vocabulary.settings,
    ...specialSettings(vocabulary, postProcessors, config, model),
    ...(await chatSettings(folder, config)),
  ];
  const isSpaceStated = architecture === 'llama' && typeof config.add_prefix_space === 'boolean';
  if (isSpaceStated || (vocabulary.model === 'llama' && !vocabulary.addsSpace)) {
    settings.push(['tokenizer.ggml.add_space_prefix', 'bool', vocabulary.addsSpace]);
  }
  const cleansSpaces = config.clean_up_tokenization_spaces;
  if (typeof cleansSpaces === 'boolean') settings.push(['tokenizer.ggml.clean_spaces', 'bool', cleansSpaces]);
  if (architecture === 'bert') {
    const count = model.config.type_vocab_size ?? 2;
    if (!Number.isInteger(count) || (count as number) < 1)
      throw damaged('config.json', 'type_vocab_size must be 1 or more');
    settings.push(['tokenizer.ggml.token_type_count', 'u32', count as number]);
  }
  const known = vocabulary.tokens.reduce((count) => count + 1, 0);
  if (!isPadded(known, rows)) {
    vocabulary.notices.push(
      `The tokenizer has ${known} tokens for the model's ${rows} rows. It may be cut short, or that of another model.`,
    );
  }
  return { settings, notices: vocabulary.notices };
}
