// Writes the chosen file, to save it or to check it. Whichever comes second takes the very file that the first made.
import { QuantscopeError } from '../../../core/index.js';
import * as models from '../../../models/index.js';
import { type Checked, type Choice, keyOf, MOST_HELD, type Saved, type SaveRequest } from '../protocol.js';
import { type Family, keepOpenFor } from './held.js';
import { lossOf, type Planned, planFor } from './planning.js';
import { loadRun } from './running.js';
import { type Running, start } from './tasks.js';

type Made = NonNullable<Family['made']>;

/** Each piece becomes a blob at once, which lets the browser move it out of memory. */
async function gather(stream: ReadableStream<Uint8Array>): Promise<Blob> {
  const parts: Blob[] = [];
  await stream.pipeTo(new WritableStream({ write: (piece) => void parts.push(new Blob([piece as BlobPart])) }));
  return new Blob(parts, { type: 'application/octet-stream' });
}

async function store(stream: ReadableStream<Uint8Array>, target: FileSystemFileHandle, signal: AbortSignal) {
  try {
    await stream.pipeTo(await target.createWritable(), { signal });
    return await target.getFile();
  } catch (error) {
    if (error instanceof QuantscopeError) throw error;
    if (signal.aborted) throw new QuantscopeError('ABORTED', 'The file was not saved');
    throw new QuantscopeError('IO', `Cannot write ${target.name}: ${(error as Error).message}`, { cause: error });
  }
}

async function writable(choice: Choice): Promise<Planned> {
  const planned = await planFor(choice);
  if (planned.refusal) throw new QuantscopeError(planned.refusal.code, planned.refusal.message);
  return planned;
}

async function make(
  key: string,
  { family, member, from, plan }: Planned,
  part: ReturnType<Running['part']>,
  target?: FileSystemFileHandle,
): Promise<Made> {
  if (!target && plan.bytes > MOST_HELD) {
    throw new QuantscopeError('OUT_OF_MEMORY', `The browser cannot hold a file of ${plan.bytes} bytes`);
  }
  family.made = undefined;
  const notices: string[] = [];
  // The view already says which programs can load the file.
  const onNotice = (notice: string, routine?: true) => routine || notices.push(notice);
  const stream = models.write(member.model, plan, { ...part, ...from.guide, onNotice });
  const file = await (target ? store(stream, target, part.signal) : gather(stream));
  family.made = { key, file, isOnDisk: target !== undefined, notices };
  return family.made;
}

async function saveAs({ choice, name, target }: SaveRequest, running: Running): Promise<Saved> {
  const [key, planned, part] = [keyOf(choice), await writable(choice), running.part('writing')];
  let { made } = planned.family;
  // A file on disk may be the very one that the picker has just emptied.
  if (made?.key !== key || made.isOnDisk) made = await make(key, planned, part, target);
  else if (target) await store(made.file.stream(), target, part.signal);
  const { format, bytes } = planned.plan;
  const command = format === 'safetensors' ? undefined : models.runCommand(planned.member.model, name);
  return { file: target ? undefined : made.file, bytes, notices: made.notices, command };
}

export const save = (request: SaveRequest): Promise<Saved> => keepOpenFor(saveAs(request, start('save')));

/** Runs the file beside the original, on the bundled text unless one is given. */
export async function check(choice: Choice, text?: string): Promise<Checked> {
  const running = start('check');
  const { signal } = running;
  const [key, planned, run] = [keyOf(choice), await writable(choice), await loadRun()];
  const { family, plan, chosen } = planned;
  const original = family.original.model;
  // A text that cannot be run is refused before the long work.
  const { tokens, calibrationTokens } = await run.checkRunnable(original, [], { text, signal });
  const work = run.estimateWork(tokens);
  const writing = plan.calibrated ? run.estimateWork(calibrationTokens).write : work.quickWrite;
  const ready = family.made?.key === key ? family.made : undefined;
  const share = ready ? 0 : writing / (writing + work.evaluate);
  const made = ready ?? (await make(key, planned, running.part('writing', 0, share)));
  let file: models.Model | undefined;
  try {
    file = await models.open(new File([made.file], `the new file.${plan.format}`), { signal });
    const evaluation = await run.evaluate(original, file, { ...running.part('running', share), text, passages: true });
    return {
      ...{ origin: family.original.id, key, text, format: plan.format, bytes: plan.bytes, label: chosen ?? plan.mix },
      ...{ calibrated: plan.calibrated === true, weighted: plan.importance, pinned: choice.pins.length > 0 },
      predicted: lossOf(plan),
      evaluation: { ...evaluation, notices: [...new Set([...made.notices, ...evaluation.notices])] },
    };
  } catch (error) {
    // A saved file may have been moved, so the next try makes its own.
    if (made.isOnDisk && !signal.aborted) family.made = undefined;
    throw error;
  } finally {
    file?.close();
  }
}
