// What a tokenizer does to a text, in the terms of tokenizer.json: from that file, or from a GGUF model's vocabulary.
import type { Definition as TokenizerJson } from '../../models/convert/tokenizer/definition.js';
import type { Step } from '../../models/convert/tokenizer/steps.js';
import { SPACE, TOKEN_TYPE } from '../../models/convert/tokenizer/vocabulary.js';
import { preTokenizerNamed } from './pre-tokenizers.js';
import type { GgufVocabulary } from './vocabulary.js';

export interface Definition extends Pick<TokenizerJson, 'model' | 'normalizers' | 'preTokenizers'> {
  /** The tokens that are found whole in a text. Special ones are not among them, so their text is plain text. */
  added: TokenizerJson['added'];
  /** SentencePiece's, by id. They take the place of merges. */
  scores?: readonly number[];
}

/** A way in which ids can differ from another tool's. With `when`, only for the texts that it holds for. */
export interface Caveat {
  notice: string;
  when?: (text: string) => boolean;
}

export interface GgufDefinition extends Definition {
  /** The tokens that go before and after every text. */
  first?: number;
  last?: number;
  caveats: Caveat[];
}

type Kind = Omit<GgufDefinition, 'added'>;

const idsOf = (tokens: readonly string[]) => Object.fromEntries(tokens.map((token, id) => [token, id]));

function frame(vocabulary: GgufVocabulary, addsBos: boolean, usual: { bos?: number; eos?: number } = {}) {
  const idIfAdded = (role: 'bos' | 'eos', adds: boolean) =>
    (vocabulary.value(`add_${role}_token`, 'boolean') ?? adds) ? vocabulary.id(role, usual[role]) : undefined;
  return { first: idIfAdded('bos', addsBos), last: idIfAdded('eos', false) };
}

const NOT_NFC: Caveat = {
  notice:
    "The text is not in Unicode NFC. The model's own tokenizer would normalize it and llama.cpp would not, so their " +
    'tokens differ.',
  when: (text) => text !== text.normalize('NFC'),
};

function byteLevel(vocabulary: GgufVocabulary): Kind {
  const { steps, ignoreMerges, addsBos, notice } = preTokenizerNamed(vocabulary.value('pre', 'string'));
  const merges = [...vocabulary.list('merges', 'string')];
  return {
    model: { type: 'BPE', vocab: idsOf(vocabulary.tokens), merges, ignore_merges: ignoreMerges },
    normalizers: [],
    preTokenizers: steps,
    ...frame(vocabulary, Boolean(addsBos)),
    caveats: [...(notice ? [{ notice }] : []), ...(vocabulary.value('normalizer.nfc', 'boolean') ? [NOT_NFC] : [])],
  };
}

function sentencePiece(vocabulary: GgufVocabulary): Kind {
  const normalizers: Step[] = [{ type: 'Replace', pattern: { String: ' ' }, content: SPACE }];
  if (vocabulary.value('add_space_prefix', 'boolean') ?? true) normalizers.unshift({ type: 'Prepend', prepend: SPACE });
  const unknown = vocabulary.tokens[vocabulary.id('unknown', 0)];
  return {
    model: { type: 'BPE', vocab: idsOf(vocabulary.tokens), merges: [], byte_fallback: true, unk_token: unknown },
    scores: vocabulary.forTokens('scores', 0),
    normalizers,
    preTokenizers: [],
    ...frame(vocabulary, true, { bos: 1, eos: 2 }),
    caveats: [],
  };
}

const KEEPS_CASE: Caveat = {
  notice: 'The tokenizer keeps capitals or accents. llama.cpp b9222 and older remove them, and so give other tokens.',
};

const MARKS: Caveat = {
  notice:
    "The text has Korean or combining marks. They are tokenized as the model's own tokenizer does it, and llama.cpp " +
    'can give them other tokens.',
  when: (text) => /[\p{Script=Hangul}\p{M}]/u.test(text),
};

const LONG_WORD: Caveat = {
  notice: "A word of over 100 characters is one unknown token, as in the model's own tokenizer. llama.cpp splits it.",
  when: (text) => /[^\s\p{P}$+<=>^`|~\p{Script=Han}]{101}/u.test(text),
};

function wordPiece(vocabulary: GgufVocabulary): Kind {
  // GGUF marks the pieces that start a word, and WordPiece those that continue one.
  const tokens = vocabulary.tokens.map((token, id) => {
    if (token.startsWith(SPACE) && token !== SPACE) return token.slice(SPACE.length);
    return vocabulary.types[id] === TOKEN_TYPE.normal ? `##${token}` : token;
  });
  const lowercase = vocabulary.value('normalizer.lowercase', 'boolean') ?? true;
  const strips = vocabulary.value('normalizer.strip_accents', 'boolean') ?? lowercase;
  const unknown = tokens[vocabulary.id('unknown', 100)];
  return {
    model: { type: 'WordPiece', vocab: idsOf(tokens), unk_token: unknown, continuing_subword_prefix: '##' },
    normalizers: [
      { type: 'BertNormalizer', clean_text: true, handle_chinese_chars: true, lowercase, strip_accents: strips },
    ],
    preTokenizers: [{ type: 'BertPreTokenizer' }],
    first: vocabulary.id('bos', 101),
    last: vocabulary.id('seperator', 102),
    caveats: [lowercase && strips ? MARKS : KEEPS_CASE, LONG_WORD],
  };
}

const KINDS = { gpt2: byteLevel, llama: sentencePiece, bert: wordPiece };

export function fromVocabulary(vocabulary: GgufVocabulary): GgufDefinition {
  const { model, tokens, types, name } = vocabulary;
  // llama.cpp drops the spaces after Phi-3's added tokens, as its tokenizer does.
  const rstrip = /phi-?3/i.test(name);
  const added = tokens.flatMap((content, id) =>
    content && types[id] === TOKEN_TYPE.userDefined ? [{ id, content, rstrip, normalized: false }] : [],
  );
  return { ...KINDS[model](vocabulary), added };
}

/** `converted` is the definition that was made from the same file by conversion. */
export function fromTokenizerJson(json: TokenizerJson, converted: Definition, { types }: GgufVocabulary): Definition {
  // Conversion has decided which are special, and has left out those that the embedding has no row for.
  const added = json.added.filter(
    ({ id, special }) => !special && id < types.length && types[id] !== TOKEN_TYPE.control,
  );
  // It has also let tokenizer_config.json overrule BERT's normalizer, as Transformers does.
  const { lowercase, strip_accents } = converted.normalizers[0] ?? ({} as Partial<Step>);
  const normalizers = json.normalizers.map((step) =>
    step.type === 'BertNormalizer'
      ? { clean_text: true, handle_chinese_chars: true, ...step, lowercase, strip_accents }
      : step,
  );
  return { model: json.model, normalizers, preTokenizers: json.preTokenizers, added };
}
