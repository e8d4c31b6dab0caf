// Measures the schemes on the model, with an importance matrix or a calibration if one is asked for.
import { QuantscopeError } from '../../../core/index.js';
import * as models from '../../../models/index.js';
import { answer, service as shared } from '../../../views/compute/service.js';
import type { AnalysisRequest, AnalysisSummary } from '../protocol.js';
import { type Analysed, current, type Member, unwrap } from './held.js';
import { loadRun } from './running.js';
import { addTensor, emptyAnalysis } from './summaries.js';
import { type Running, start } from './tasks.js';

/** So that Back, or turning an option off again, needs no second look at the weights. */
const MOST_ANALYSES = 4;
/** GGUF's groups lie within rows, so few rows plan as well as all: see docs/planning.md. */
const GGUF_SAMPLE = { rows: 32 };

let underWay: AnalysisSummary | undefined;

/** A copy, since on the main thread nothing else would make one. */
export const analysisSoFar = (): AnalysisSummary | undefined => structuredClone(underWay);

/** The canonical forms of a list of schemes, by whether the format can store them. */
export async function sortSchemes(list: string, format: models.PlanFormat) {
  const all = [...new Set(await unwrap(shared.canonical(list)))];
  const schemes = all.filter((scheme) => models.canStore(format, scheme));
  return { schemes, unstorable: all.filter((scheme) => !schemes.includes(scheme)) };
}

/** Reads an importance matrix, and refuses one that is not for this model. */
export async function weigh(file: File, format: models.PlanFormat): Promise<void> {
  const { family, member } = current();
  const importance = await models.readImportance(file);
  if (!member.model.tensors.some(({ name }) => importance.has(name))) {
    throw new QuantscopeError('INVALID_ARGUMENT', `${file.name} names none of this model's tensors`);
  }
  await models.writtenBytes(member.model, 'keep', { format, importance });
  family.importance = importance;
}

/** Gives the share of the task that this took. */
async function calibrate(member: Member, running: Running): Promise<number> {
  if (member.calibration) return 0;
  const [run, { model }] = [await loadRun(), member];
  const work = run.estimateWork((await run.checkRunnable(model, [], { signal: running.signal })).calibrationTokens);
  const share = work.calibrate / (work.calibrate + work.analyze);
  member.calibration = await run.calibrate(model, running.part('calibrating', 0, share));
  return share;
}

async function measure(key: string, request: AnalysisRequest, running: Running): Promise<Analysed> {
  const { family, member } = current();
  const [{ model }, { format }] = [member, request];
  const { schemes: storable, unstorable } = await sortSchemes(request.schemes.join(' '), format);
  const { value: extra } = await answer(() => sortSchemes(request.extra ?? '', format));
  const schemes = [
    ...new Set([...(storable.length > 0 ? storable : models.planSchemes(format)), ...(extra?.schemes ?? [])]),
  ];
  const findings = emptyAnalysis({ key, model: member.id, schemes, unstorable }, model.tensors.length);
  underWay = findings;
  const isCalibrated = request.guide === 'calibration';
  const from = isCalibrated ? await calibrate(member, running) : 0;
  const guide = isCalibrated ? { calibration: member.calibration } : { importance: request.guide && family.importance };
  const part = running.part(isCalibrated ? 'calibrating' : 'measuring', from);
  const positions = new Map(model.tensors.map(({ name }, index) => [name, index]));
  const onProgress = ({ fraction, tensorsDone, tensor }: models.AnalysisProgress) => {
    part.onProgress({ fraction });
    findings.tensorsDone = tensorsDone;
    if (tensor) addTensor(findings, positions.get(tensor.name) as number, tensor);
  };
  const sample = !request.exact && (format !== 'gguf' || GGUF_SAMPLE);
  const analysis = await models.analyze(model, schemes, { ...part, ...guide, onProgress, sample, format });
  findings.totals = analysis.totals;
  return { analysis, findings, guide };
}

/** `key` names the request. */
export async function analyze(key: string, request: AnalysisRequest): Promise<AnalysisSummary> {
  const { member } = current();
  underWay = undefined;
  const analysed = member.analyses.get(key) ?? (await measure(key, request, start('analyze')));
  member.analyses.delete(key);
  member.analyses = new Map([...member.analyses, [key, analysed] as const].slice(-MOST_ANALYSES));
  return analysed.findings;
}
