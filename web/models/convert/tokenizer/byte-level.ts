// Byte-level BPE, which llama.cpp calls gpt2.
import type { Setting } from '../metadata.js';
import type { Definition } from './definition.js';
import type { TokenizerConfig } from './files.js';
import { matches, PRE_TOKENIZERS, unknownSteps } from './steps.js';
import { tokensById, type Vocabulary } from './vocabulary.js';

export const NORMALIZES =
  'The tokenizer normalizes text to Unicode NFC, and llama.cpp does not. Text in another form, such as a letter ' +
  'followed by a separate accent, gets other tokens unless you normalize it first.';

export function byteLevel(definition: Definition, config: TokenizerConfig, rows: number): Vocabulary {
  const { model, normalizers, preTokenizers, usualNames } = definition;
  const nfc = matches(normalizers, [{ type: 'NFC' }]);
  if (normalizers.length > 0 && !nfc) throw unknownSteps('normalizer', normalizers);
  const ignoreMerges = Boolean(model.ignore_merges);
  const known = PRE_TOKENIZERS.find(
    (row) => matches(preTokenizers, row.steps) && Boolean(row.ignoreMerges) === ignoreMerges && (nfc || !row.nfc),
  );
  if (!known) throw unknownSteps('pre-tokenizer', preTokenizers, `, with ignore_merges ${ignoreMerges}`);

  // GGUF parts a pair by a space, so one within a token is written as the byte-level alphabet has it.
  const merges = (model.merges ?? []).map((merge) =>
    typeof merge === 'string' ? merge : merge.map((part) => part.replaceAll(' ', 'Ġ')).join(' '),
  );
  const settings: Setting[] = [['tokenizer.ggml.merges', 'string', merges]];
  const notices = known.notice ? [known.notice] : [];
  if (nfc) {
    settings.push(['tokenizer.ggml.normalizer.nfc', 'bool', true]);
    notices.push(NORMALIZES);
  }
  if (config.add_prefix_space || preTokenizers.some((step) => step.add_prefix_space)) {
    notices.push(
      'The tokenizer puts a space before a text (add_prefix_space), and llama.cpp does not. Start your text with one.',
    );
  }
  const tokens = tokensById(definition, rows);
  // Each token but the 256 bytes and a few special ones is made by a merge.
  const count = tokens.tokens.filter(Boolean).length;
  if (merges.length < 0.9 * (count - 256 - definition.added.length)) {
    notices.push(
      `The tokenizer has only ${merges.length} merges for its ${count} tokens. Their list may be cut short.`,
    );
  }
  const addsBos = Boolean(known.addsBos);
  return { model: 'gpt2', pre: known.name, ...tokens, addsBos, addsSpace: false, usualNames, settings, notices };
}
