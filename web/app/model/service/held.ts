// The open model, and all that has been worked out for it.
import { QuantscopeError } from '../../../core/index.js';
import * as models from '../../../models/index.js';
import type { Calibration } from '../../../run/index.js';
import { toModelSource } from '../../../views/compute/loader.js';
import type { Answer, Failure } from '../../../views/compute/protocol.js';
import { answer, service as shared } from '../../../views/compute/service.js';
import type { AnalysisSummary, ModelSummary, OpenRequest, Sizes } from '../protocol.js';
import { AUTOMATIC, type ModelSource } from '../state.js';
import { modelName } from './names.js';
import { summariseModel } from './summaries.js';
import { start, stop } from './tasks.js';

export interface Analysed {
  analysis: models.Analysis;
  findings: AnalysisSummary;
  /** What it was made with, which `write` must be given too. */
  guide: { importance?: models.ImportanceMatrix; calibration?: Calibration };
  /** For the last format and pins. */
  offer?: { key: string; sizes: Sizes; pinned: Uint8Array };
}

/** A model as it was opened, or its conversion. */
export interface Member extends ReturnType<typeof summariseModel> {
  id: number;
  model: models.Model;
  analyses: Map<string, Analysed>;
  calibration?: Calibration;
}

/** What has been made of one source. */
export interface Family {
  key: string;
  name: string;
  original: Member;
  /** It may be the original. Without it, there is a refusal. */
  gguf?: Member;
  refusal?: Failure;
  importance?: models.ImportanceMatrix;
  /** The file that was written last, so that checking and saving need not each write it. */
  made?: { key: string; file: Blob; isOnDisk: boolean; notices: string[] };
}

/** `member` is the one that is analysed, planned and saved. */
let held: { family: Family; member: Member } | undefined;
let lastId = 0;
let needsModel: Promise<unknown> = Promise.resolve();

/** The view asks in order, so this fails only for a request that a newer model has overtaken. */
export function needed<T>(value: T | undefined): T {
  if (value === undefined) throw new QuantscopeError('ABORTED', 'Another model has been opened');
  return value;
}

export const current = () => needed(held);

/** The value of an answer. Its failure is thrown. */
export async function unwrap<T>(call: Promise<Answer<T>>): Promise<T> {
  const { value, failure } = await call;
  if (failure) throw new QuantscopeError(failure.code, failure.message);
  return value;
}

/** The model stays open until this work ends, even if another takes its place. */
export function keepOpenFor<T>(work: Promise<T>): Promise<T> {
  needsModel = work.catch(() => {});
  return work;
}

export function hold(next?: typeof held): void {
  const old = held;
  held = next;
  if (old?.member !== next?.member) stop('analyze');
  if (old?.family === next?.family) return;
  stop('check', 'compare', 'observe');
  void needsModel.then(() => old?.family.original.model.close());
}

const toMember = (model: models.Model): Member => ({
  id: ++lastId,
  model,
  analyses: new Map(),
  ...summariseModel(model),
});

/** Converting reads only the small files beside the weights, and nothing else tells whether it can be done. */
async function openFamily(key: string, source: ModelSource, signal: AbortSignal): Promise<Family> {
  const model = await models.open(toModelSource(source), { signal });
  const original = toMember(model);
  if (model.metadata['general.type'] === 'imatrix') {
    model.close();
    const advice = 'Open its model, and add it in its own box, under “For experts”';
    throw new QuantscopeError('INVALID_ARGUMENT', `${original.file} is an importance matrix, not a model. ${advice}`);
  }
  const { value: gguf, failure: refusal } = await answer(async () =>
    original.formats.includes('gguf') ? original : toMember(await models.convert(model, 'gguf', { signal })),
  );
  if (signal.aborted) {
    model.close();
    throw new QuantscopeError('ABORTED', 'The model was not opened');
  }
  return { key, name: modelName(source, original.file), original, gguf, refusal };
}

/** A source that fails leaves the model before it open. A format that cannot be had gives way to the model's own. */
export async function open(key: string, { source: keyed, format: asked }: OpenRequest): Promise<ModelSummary> {
  const { signal } = start('open');
  const formatTable = await unwrap(shared.formats());
  const family =
    held?.family.key === keyed.key ? held.family : await openFamily(keyed.key, keyed.source as ModelSource, signal);
  const { name, original, gguf, refusal } = family;
  const outputs = [...new Set([...(gguf ? (['gguf'] as const) : []), ...original.formats])];
  const own = needed(original.formats[0]);
  // No other program runs what is written as safetensors.
  const wanted = asked === AUTOMATIC && own === 'safetensors' ? 'gguf' : asked;
  const format = outputs.find((each) => each === wanted) ?? own;
  const member = format === 'gguf' ? needed(gguf) : original;
  hold({ family, member });
  const stored = original.about.tensors;
  const architecture = gguf?.model.metadata['general.architecture'];
  return {
    ...{ ...member.about, id: member.id, origin: original.id, key, name, outputs, format, refusal, formatTable },
    architecture: typeof architecture === 'string' ? architecture : undefined,
    converted: member !== original,
    sourceBytes: original.fileBytes,
    sourceTypes: [...new Set(stored.map(({ dtype }) => dtype))],
    notices: [...new Set([...original.model.notices, ...member.model.notices])],
    ladder: models.planSchemes(format),
  };
}
