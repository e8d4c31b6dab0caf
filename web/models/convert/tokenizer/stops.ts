// The tokens that end a reply, besides the tokenizer's own.
import { quoted, someOf } from '../../limits.js';

/** The usual ones of those that llama.cpp stops at for their text alone, whatever the file says. */
const KNOWN_ENDS = [
  ...['<|endoftext|>', '<|end_of_text|>', '<|im_end|>', '<|end|>', '<|eot_id|>', '<|eom_id|>'],
  ...['<end_of_turn>', '<eos>', '</s>', '<EOT>'],
];

type Ends = Partial<Record<'eos' | 'eot' | 'eom', number>>;

/**
 * Where Transformers stops. One id in config.json is often just its class's default, and counts only as a stand-in for
 * the tokenizer's.
 */
function stopIds(generation: Record<string, unknown>, { eos_token_id: ids }: Record<string, unknown>): unknown[] {
  return [...new Set([generation.eos_token_id ?? (Array.isArray(ids) ? ids : [])].flat())];
}

/** Gives the ids that are still free in `ends` to the tokens that llama.cpp would run past. */
export function withStops(
  ends: Ends,
  tokens: readonly string[],
  { config, generation }: Record<'config' | 'generation', Record<string, unknown>>,
): { ends: Ends; notices: string[] } {
  const tokenOf = (id: unknown) => (typeof id === 'number' ? tokens[id] : undefined);
  const missed = stopIds(generation, config).filter((id) => id !== ends.eos && id !== ends.eot);
  const waiting = missed.filter((id): id is number => tokenOf(id) !== undefined);
  const [unknown, others] = [
    missed.filter((id) => tokenOf(id) === undefined),
    waiting.filter((id) => !KNOWN_ENDS.includes(tokens[id] as string)),
  ];
  // eot comes last, since llama.cpp also writes that token to close a turn.
  const filled = { eos: ends.eos ?? others.shift(), eom: others.shift(), eot: ends.eot ?? others.shift() };
  const strings = [generation.stop_strings].flat().filter((text) => typeof text === 'string');
  const unwritten = [...others.map((id) => tokens[id] as string), ...strings].map(quoted);
  const notices: string[] = [];
  if (unwritten.length > 0) {
    notices.push(
      `Transformers also ends a reply at ${someOf(unwritten)}, which GGUF has no room for. llama.cpp will run on ` +
        "unless you give each as a stop word: with --reverse-prompt and --special, or in a request's stop.",
    );
  }
  if (unknown.length > 0) {
    const ids = someOf(unknown.map((id) => JSON.stringify(id).slice(0, 40)));
    notices.push(`The tokenizer has no token for the eos_token_id ${ids}, so llama.cpp will not stop there.`);
  }
  return { ends: filled, notices };
}
