// Turns a text into a model's tokens, and tokens back into text.
import { Folder } from '../../models/convert/folder.js';
import { readTokenizerJson } from '../../models/convert/tokenizer/definition.js';
import type { OpenContents } from '../../models/tensors/contents.js';
import { decode } from './decode.js';
import { fromTokenizerJson, fromVocabulary } from './definition.js';
import { GgufVocabulary } from './vocabulary.js';

export interface Tokenizer {
  /**
   * With the tokens that the model puts around every text (BOS; [CLS] and [SEP]). Text that looks like a special token is
   * plain text.
   */
  encode(text: string): Int32Array;
  /** For showing: special tokens are spelled out, and a leading space is kept. Never throws on a partial character or a padding id. */
  decode(ids: ArrayLike<number>): string;
  /** The token that llama-perplexity puts at the start of each window, if it does. */
  bos?: number;
  /** The token for whatever the vocabulary cannot spell. */
  unknown?: number;
  /** Where the ids may differ from llama.cpp's or the source's. Usually empty. `encode` adds those that its text calls for. */
  notices: string[];
}

const DIFFERENT =
  "The text's tokens are those of tokenizer.json. A GGUF file of this model gives some others, so figures from such a " +
  'file or from llama.cpp can differ.';

/** `gguf` is a GGUF model's contents, or a conversion's. */
export async function loadTokenizer(gguf: OpenContents, signal?: AbortSignal): Promise<Tokenizer> {
  const vocabulary = new GgufVocabulary(gguf.metadata);
  const definition = fromVocabulary(vocabulary);
  const json = gguf.gguf?.converted && (await readTokenizerJson(new Folder(gguf, signal)));
  const { createEncoder } = await import('./encoder.js');
  signal?.throwIfAborted();
  const byVocabulary = createEncoder(definition);
  const bySource = json && createEncoder(fromTokenizerJson(json, definition, vocabulary));

  const { first, last, caveats } = definition;
  const notices = caveats.filter(({ when }) => !when).map(({ notice }) => notice);
  const note = (notice: string, applies: () => boolean | undefined) => {
    if (!notices.includes(notice) && applies()) notices.push(notice);
  };
  function encode(text: string): Int32Array {
    const ids = (bySource ?? byVocabulary)(text);
    for (const { notice, when } of caveats) note(notice, () => when?.(text));
    if (bySource) note(DIFFERENT, () => byVocabulary(text).join() !== ids.join());
    return Int32Array.from([first ?? [], ids, last ?? []].flat());
  }
  const { vocab, unk_token } = definition.model;
  const unknown = unk_token ? vocab[unk_token] : undefined;
  return { encode, unknown, decode: (ids) => decode(vocabulary, ids), bos: first, notices };
}
