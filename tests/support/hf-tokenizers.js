// The least that a Hugging Face folder needs for a tokenizer: one token for each byte or letter.

const special = (id, content) => {
  const options = { single_word: false, lstrip: false, rstrip: false, normalized: false, special: true };
  return { id, content, ...options };
};
const idsOf = (tokens) => Object.fromEntries(tokens.map((token, id) => [token, id]));
const filesOf = (definition, config) => ({
  'tokenizer.json': JSON.stringify({ version: '1.0', ...definition }),
  'tokenizer_config.json': JSON.stringify({ tokenizer_class: 'PreTrainedTokenizerFast', ...config }),
});

/** The tokens in each of the two tokenizers. */
export const TOKENS = 258;

export function byteTokenizer() {
  let spare = 256;
  const isPrintable = (byte) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  const bytes = Array.from({ length: 256 }, (_, byte) => String.fromCharCode(isPrintable(byte) ? byte : spare++));
  const step = { type: 'ByteLevel', add_prefix_space: false, trim_offsets: true, use_regex: true };
  const model = { type: 'BPE', vocab: idsOf([...bytes, 'th']), merges: ['t h'] };
  return filesOf(
    { added_tokens: [special(257, '<|end|>')], pre_tokenizer: step, decoder: step, model },
    { bos_token: '<|end|>', eos_token: '<|end|>' },
  );
}

export function letterTokenizer() {
  const marks = ['[PAD]', '[UNK]', '[CLS]', '[SEP]', '[MASK]'];
  const letters = Array.from({ length: 94 }, (_, i) => String.fromCharCode(33 + i));
  const used = [...marks, ...letters, ...letters.map((letter) => `##${letter}`)];
  const vocab = idsOf(Array.from({ length: TOKENS }, (_, id) => used[id] ?? `[unused${id}]`));
  return filesOf(
    {
      added_tokens: marks.map((mark, id) => special(id, mark)),
      normalizer: { type: 'BertNormalizer', clean_text: true, handle_chinese_chars: true, lowercase: true },
      pre_tokenizer: { type: 'BertPreTokenizer' },
      post_processor: { type: 'BertProcessing', cls: ['[CLS]', 2], sep: ['[SEP]', 3] },
      model: {
        type: 'WordPiece',
        vocab,
        unk_token: '[UNK]',
        continuing_subword_prefix: '##',
        max_input_chars_per_word: 100,
      },
    },
    Object.fromEntries(marks.map((mark) => [`${mark.slice(1, -1).toLowerCase()}_token`, mark])),
  );
}
