// `evaluate`: runs the original and its candidates side by side.
import { QuantscopeError, wrongArgument } from '../core/errors.js';
import { someOf } from '../models/limits.js';
import { contentsOf } from '../models/tensors/contents.js';
import { quantizedTypes } from '../models/tensors/dtypes.js';
import type { Model } from '../models/types/model.js';
import { remoteNotices, runBatches } from './batches.js';
import {
  checkComparable,
  copiedModel,
  isModel,
  labelOf,
  type Original,
  quantized,
  type Recipe,
  recipeFor,
  settingNotices,
  withSettingsOf,
} from './candidates.js';
import {
  embeddingFigures,
  embeddingPassages,
  languageFigures,
  languagePassages,
  layersOf,
  perplexityOf,
  Tally,
} from './figures.js';
import { asJob, type Job, prepare } from './job.js';
import type { Network } from './network.js';
import type { Candidate, EvaluateOptions, Evaluation } from './types.js';
import { calibrationFactor, type Windows, windowsFor } from './windows.js';
import { TOKENS_TO_QUANTIZE } from './work.js';
import { tokensIn } from './workers.js';

const EXTRA_KEYS = ['importance', 'calibration', 'passages'];

interface Entrant {
  file: Model;
  network: Network;
}

/** Does all that can refuse a candidate, and none of the long work. */
async function admit(
  candidate: unknown,
  original: Original,
  { context }: Windows,
  job: Job,
): Promise<Entrant | Recipe> {
  if (!isModel(candidate)) return recipeFor(candidate, original, job);
  const label = labelOf(candidate);
  const copied = await copiedModel(candidate, original, job.signal);
  if (copied) {
    const network = await withSettingsOf(copied, candidate, label, job.signal);
    const notices = [`${label} has no settings of its own, so it is run with the original's settings.`];
    return { file: candidate, network: { ...network, notices } };
  }
  const other = await prepare(candidate, label, job.signal, job.cleanUps);
  checkComparable(original, other, context);
  const notices = [...other.network.notices, ...settingNotices(original.network, other.network)];
  return { file: candidate, network: { ...other.network, notices } };
}

async function admitAll(source: Model, candidates: readonly unknown[], job: Job) {
  const { passages = false } = job.given;
  if (typeof passages !== 'boolean') throw wrongArgument('passages', 'true or false', passages);
  const original = { source, ...(await prepare(source, 'the original', job.signal, job.cleanUps)) };
  const text = await windowsFor(contentsOf(original.gguf), original.network, 'evaluation', job.given, job.signal);
  const admitted: (Entrant | Recipe)[] = [];
  for (const candidate of candidates) admitted.push(await admit(candidate, original, text, job));
  return { original, text, admitted };
}

function activationNotices({ file, network }: Entrant): string[] {
  const { roundsActivations: operators } = contentsOf(file);
  const unseen = 'Only its weights are measured, so it is worse than these figures say, and may be much worse';
  return operators ? [`The graph of ${network.settings.label} also rounds activations (${operators}). ${unseen}.`] : [];
}

function noticesOf({ source, network }: Original, entrants: readonly Entrant[], text: Windows): string[] {
  const networks = [network, ...entrants.map((entrant) => entrant.network)];
  const types = someOf(quantizedTypes(contentsOf(source).tensors));
  return [
    ...(types ? [`The original is already quantized (${types}), so the figures leave out what that lost.`] : []),
    ...networks.flatMap(({ notices }) => notices),
    ...entrants.flatMap(activationNotices),
    ...remoteNotices(networks),
    ...text.notices,
  ];
}

/** Below this many predictions, KL's long tail makes even its standard error unreliable. */
const FEWEST_SCORED = 100;

function predictionNotices(ours: Tally, { vocabulary }: Network, { isShort }: Windows, hasText: boolean): string[] {
  const [scored, perplexity] = [ours.tops.length, perplexityOf(ours)];
  const chance =
    `The original's perplexity is ${perplexity.toPrecision(3)}, and guessing among its ${vocabulary} tokens gives ` +
    `${vocabulary}. So it hardly predicts this text, and the figures mean little. Check that its tokenizer and its ` +
    'settings belong to these weights.';
  const few = `Only ${scored} tokens were scored, so the figures and their errors are rough. Use more or longer windows.`;
  return [
    ...(hasText && perplexity > vocabulary / 10 ? [chance] : []),
    ...(scored < FEWEST_SCORED && !isShort ? [few] : []),
  ];
}

async function measure(
  original: Original,
  entrants: readonly Entrant[],
  text: Windows,
  job: Job,
  from: number,
): Promise<Evaluation> {
  const { windows, context } = text;
  const networks = [original.network, ...entrants.map(({ network }) => network)];
  const embeds = original.network.settings.pooling > 0;
  const firstScored = embeds ? 0 : Math.floor(context / 2);
  const tallies = networks.map(({ settings }) => new Tally(settings.layers));
  const onFraction = job.stage('running', from, 1);
  for await (const batch of runBatches('compare', { networks, windows }, () => ({ firstScored }), {
    ...job,
    onFraction,
  })) {
    for (const [index, results] of batch.entries()) tallies[index]?.add(results);
  }
  onFraction(1);

  const [ours, ...theirs] = tallies as [Tally, ...Tally[]];
  const tokens = embeds ? tokensIn(windows) : ours.tops.length;
  const results = entrants.map(({ file, network }, index) => {
    const tally = theirs[index] as Tally;
    return {
      label: network.settings.label,
      bytes: file.tensors.reduce((sum, { byteLength }) => sum + byteLength, 0),
      ...(embeds ? embeddingFigures(tally, text) : languageFigures(ours, tally, text, firstScored)),
      layers: layersOf(tally, tokens),
      ...(job.given.passages === true && {
        passages: embeds ? embeddingPassages(tally, text) : languagePassages(ours, tally, text, firstScored),
      }),
    };
  });
  const hasText = job.given.tokens === undefined;
  const doubts = embeds ? [] : predictionNotices(ours, original.network, text, hasText);
  return {
    version: 1,
    kind: embeds ? 'embedding' : 'language',
    tokens,
    windows: windows.length,
    context,
    ...(!embeds && { perplexity: perplexityOf(ours) }),
    results,
    notices: [...new Set([...noticesOf(original, entrants, text), ...doubts])],
  };
}

/**
 * Runs the original and each candidate on the same text, and says how far their predictions or embeddings differ. Only
 * the weights differ between them: a runtime's own rounding of activations is not measured.
 */
export async function evaluate(
  source: Model,
  candidates: Candidate | readonly Candidate[],
  options?: EvaluateOptions,
): Promise<Evaluation> {
  const list: unknown[] = [candidates].flat();
  return asJob([source, ...list.filter(isModel)], options, EXTRA_KEYS, async (job) => {
    const { original, text, admitted } = await admitAll(source, list, job);
    if (list.length === 0 && original.network.settings.pooling > 0) {
      throw new QuantscopeError(
        'INVALID_ARGUMENT',
        'An embedding model has no figure of its own. Give another file or a scheme to compare with it',
      );
    }
    const recipes = admitted.filter((each) => 'choice' in each).length;
    const share = TOKENS_TO_QUANTIZE / (recipes * TOKENS_TO_QUANTIZE + (list.length + 1) * tokensIn(text.windows));
    const entrants: Entrant[] = [];
    let done = 0;
    for (const each of admitted) {
      if ('network' in each) entrants.push(each);
      else entrants.push(await quantized(each, job, job.stage('quantizing', done * share, ++done * share)));
    }
    return measure(original, entrants, text, job, done * share);
  });
}

/**
 * Rejects with whatever `evaluate` would refuse about these models and options. It quantizes and runs nothing. Gives the
 * kind of model, how many tokens would be run, and about how many `calibrate` would run with the same options.
 */
export async function checkRunnable(
  source: Model,
  candidates: Candidate | readonly Candidate[] = [],
  options?: EvaluateOptions,
): Promise<Pick<Evaluation, 'kind' | 'tokens'> & { calibrationTokens: number }> {
  const list: unknown[] = [candidates].flat();
  const { original, text } = await asJob([source, ...list.filter(isModel)], options, EXTRA_KEYS, (job) =>
    admitAll(source, list, job),
  );
  const tokens = tokensIn(text.windows);
  const factor = text.isShort || options?.windows !== undefined ? 1 : calibrationFactor(original.network);
  const kind = original.network.settings.pooling > 0 ? 'embedding' : 'language';
  return { kind, tokens, calibrationTokens: factor * tokens };
}
