// Which tokens start, end, part and pad a text, and which of them are added to every text.
import * as v from 'valibot';
import { quoted } from '../../limits.js';
import { cannotConvert } from '../folder.js';
import type { Setting } from '../metadata.js';
import { checked, type TokenizerConfig } from './files.js';
import { type Step, unknownSteps } from './steps.js';
import { withStops } from './stops.js';
import type { Vocabulary } from './vocabulary.js';

/** GGUF's spellings. */
const KEYS = {
  bos: 'bos',
  eos: 'eos',
  eot: 'eot',
  eom: 'eom',
  unk: 'unknown',
  sep: 'seperator',
  pad: 'padding',
  mask: 'mask',
};

/** A token, or null for the text itself. */
const Template = v.array(
  v.pipe(
    v.union([v.object({ SpecialToken: v.object({ id: v.string() }) }), v.object({ Sequence: v.object({}) })]),
    v.transform((item) => ('SpecialToken' in item ? item.SpecialToken.id : null)),
  ),
);
const Templates = v.object({ single: Template, pair: v.optional(Template, []) });
const Ends = v.object({ cls: v.tuple([v.string()]), sep: v.tuple([v.string()]) });

/** The tokens that a post-processor puts around a text, and between two. */
interface Frame {
  first?: string | null;
  last?: string | null;
  between: (string | null)[];
}

function frameOf(steps: Step[]): Frame | undefined {
  const [step, ...others] = steps.filter(({ type }) => type !== 'ByteLevel');
  if (!step) return undefined;
  if (others.length > 0) throw unknownSteps('post-processor', steps);
  if (step.type === 'BertProcessing' || step.type === 'RobertaProcessing') {
    const { cls, sep } = checked('tokenizer.json', Ends, step);
    return { first: cls[0], last: sep[0], between: step.type === 'BertProcessing' ? sep : [...sep, ...sep] };
  }
  if (step.type !== 'TemplateProcessing') throw unknownSteps('post-processor', steps);
  const { single, pair } = checked('tokenizer.json', Templates, step);
  const text = single.indexOf(null);
  if (text < 0 || text > 1 || single.length > text + 2 || single[text + 1] === null) {
    const template = quoted(single.map((token) => token ?? '$A').join(' '));
    throw cannotConvert(`the tokenizer's post-processor is ${template}, but GGUF has at most one token at each end`);
  }
  const between = pair.slice(pair.indexOf(null) + 1, pair.lastIndexOf(null));
  return { first: single[text - 1], last: single[text + 1], between };
}

/** llama.cpp's converter writes add_bos_token for any Llama with a vocabulary of this size, SmolLM among them. */
const SMOLLM_TOKENS = 49152;

export function specialSettings(
  vocabulary: Vocabulary,
  postProcessors: Step[] | undefined,
  config: TokenizerConfig,
  model: { architecture: string; config: Record<string, unknown>; generation: Record<string, unknown> },
): Setting[] {
  const { tokens, usualNames, notices } = vocabulary;
  const frame = frameOf(postProcessors ?? []);
  const { names } = config;
  const idOf = (name?: string | null) => {
    const id = name ? tokens.indexOf(name) : -1;
    return id < 0 ? undefined : id;
  };
  const required = (name?: string | null) => {
    if (!name || tokens.includes(name)) return idOf(name);
    throw cannotConvert(`the tokenizer adds ${quoted(name)} to every text, but the model has no such token`);
  };
  const configured = (role: string) =>
    [model.config[`${role}_token_id`]]
      .flat()
      .find((id): id is number => Number.isInteger(id) && (id as number) in tokens);
  const idFor = (role: keyof typeof names, name = names[role]) =>
    idOf(name) ?? configured(role) ?? idOf(usualNames[role]);

  const isBert = vocabulary.model === 'bert';
  const [first, last] = [required(frame?.first), required(frame?.last)];
  const namedEos = idOf(names.eos ?? names.sep);
  const ids = {
    bos: first ?? idFor('bos', names.bos ?? names.cls),
    eos: last ?? namedEos ?? idFor('eos'),
    // The named token still ends a reply if another is added to every text. The second is Code Llama's.
    eot: last !== undefined && last !== namedEos ? namedEos : idOf('▁<EOT>'),
    unk: idFor('unk'),
    sep: (isBert ? last : undefined) ?? idFor('sep'),
    pad: idFor('pad'),
    mask: idFor('mask'),
  };
  if (isBert && (first === undefined || last === undefined || ids.unk === undefined)) {
    throw cannotConvert(
      'the tokenizer lacks an unknown token, or does not put tokens such as [CLS] and [SEP] around a text',
    );
  }

  const hasByteLevel = postProcessors?.some(({ type }) => type === 'ByteLevel');
  const isAdded = (role: 'bos' | 'eos', id: number | undefined) => {
    const stated = config[`add_${role}_token`] ?? undefined;
    const adds = id !== undefined || (hasByteLevel ? false : stated);
    if (stated !== undefined && (frame || hasByteLevel) && stated !== (id !== undefined)) {
      notices.push(
        `tokenizer_config.json and tokenizer.json disagree on add_${role}_token, so what Transformers does depends ` +
          `on its version. It is written as ${adds}.`,
      );
    }
    return adds && ids[role] === undefined ? false : adds;
  };
  const adds = { bos: isAdded('bos', first), eos: isAdded('eos', last), sep: config.add_sep_token ?? undefined };
  const wouldAddWrongly = vocabulary.addsBos && (postProcessors !== undefined || ids.bos === undefined);
  if (wouldAddWrongly || (model.architecture === 'llama' && tokens.length === SMOLLM_TOKENS)) adds.bos ??= false;
  if (frame && frame.between.length > 0) {
    // The token that ends the first text of a pair is not a separator as well.
    const parting = idOf(frame.between[last === undefined ? 0 : 1]);
    adds.sep = parting !== undefined && (parting === ids.sep || parting === ids.eos);
    if (adds.sep) ids.sep ??= parting;
  }
  const stops = isBert ? undefined : withStops({ eos: ids.eos, eot: ids.eot }, tokens, model);
  const written = { ...ids, ...stops?.ends };
  notices.push(...(stops?.notices ?? []));
  if (written.eos === undefined && !isBert) {
    notices.push('Neither the tokenizer nor config.json names a token that ends a text, so llama.cpp will guess one.');
  }

  const settings: Setting[] = [];
  for (const [role, key] of Object.entries(KEYS)) {
    const id = written[role as keyof typeof KEYS];
    if (id !== undefined) settings.push([`tokenizer.ggml.${key}_token_id`, 'u32', id]);
  }
  for (const [role, value] of Object.entries(adds)) {
    if (value !== undefined) settings.push([`tokenizer.ggml.add_${role}_token`, 'bool', value]);
  }
  return settings;
}
