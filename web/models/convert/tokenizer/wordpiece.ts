// WordPiece, which llama.cpp calls bert.
import { quoted } from '../../limits.js';
import { cannotConvert } from '../folder.js';
import type { Setting } from '../metadata.js';
import type { Definition } from './definition.js';
import type { TokenizerConfig } from './files.js';
import { matches, unknownSteps } from './steps.js';
import { SPACE, TOKEN_TYPE, tokensById, type Vocabulary } from './vocabulary.js';

const CONTINUES = '##';

export function wordPiece(definition: Definition, config: TokenizerConfig, rows: number): Vocabulary {
  const { model, normalizers, preTokenizers, usualNames } = definition;
  const [normalizer] = normalizers;
  if (!normalizer || !matches(normalizers, [{ type: 'BertNormalizer' }])) throw unknownSteps('normalizer', normalizers);
  if (!matches(preTokenizers, [{ type: 'BertPreTokenizer' }])) throw unknownSteps('pre-tokenizer', preTokenizers);
  const prefix = model.continuing_subword_prefix ?? CONTINUES;
  if (prefix !== CONTINUES) throw cannotConvert(`the tokenizer's continuing_subword_prefix is ${quoted(prefix)}`);

  // Transformers lets tokenizer_config.json overrule the normalizer.
  const lowercase = config.do_lower_case ?? normalizer.lowercase !== false;
  const stripAccents = config.strip_accents ?? normalizer.strip_accents;
  const settings: Setting[] = [['tokenizer.ggml.normalizer.lowercase', 'bool', lowercase]];
  if (typeof stripAccents === 'boolean')
    settings.push(['tokenizer.ggml.normalizer.strip_accents', 'bool', stripAccents]);

  const notices: string[] = [];
  const kept = [!lowercase && 'capitals', !(stripAccents ?? lowercase) && 'accents'].filter(Boolean).join(' and ');
  if (kept) {
    notices.push(
      `The tokenizer keeps ${kept}. The file says so, but llama.cpp b9222 and older remove them all the same, and so ` +
        'give the model other tokens than it was trained on. Use a llama.cpp that reads tokenizer.ggml.normalizer.lowercase.',
    );
  }
  if ((config.tokenize_chinese_chars ?? normalizer.handle_chinese_chars) === false) {
    notices.push(
      'llama.cpp makes a word of each Chinese character, and the tokenizer does not, so their tokens differ.',
    );
  }
  if (normalizer.clean_text === false) {
    notices.push(
      'llama.cpp removes control characters, and the tokenizer does not, so text with them gets other tokens.',
    );
  }
  // llama.cpp does not use this name for WordPiece. It is the one that its converter writes for BERT's vocabulary.
  const pre = 'jina-v2-en';
  const tokens = tokensById(definition, rows);
  return { model: 'bert', pre, ...tokens, addsBos: true, addsSpace: false, usualNames, settings, notices };
}

/** Whether splitting a text into words leaves this whole. */
export const isOneWord = (token: string): boolean =>
  !/[\s\p{P}$+<=>^`|~\p{Script=Han}]/u.test(token) || /^.$/u.test(token);

/**
 * llama.cpp marks the pieces that start a word, where WordPiece marks those that continue one. An added token of
 * several words stays as it is, since llama.cpp can find it only in the text before that is split.
 */
export function markWordStart(token: string, type: number | undefined): string {
  if (type === TOKEN_TYPE.control || (type === TOKEN_TYPE.userDefined && !isOneWord(token))) return token;
  return token.startsWith(CONTINUES) ? token.slice(CONTINUES.length) : SPACE + token;
}
