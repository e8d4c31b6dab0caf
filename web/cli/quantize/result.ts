// What a run of `quantize` did, or would do. `--json` prints it as it is.
import type { Assignment, Mix, Plan, PlanFormat } from '../../models/index.js';
import type { Evaluation } from '../../run/index.js';
import { figure } from '../run/summary.js';
import { counted, formatBytes, printable, table } from '../terminal.js';

export interface Result {
  version: 1;
  /** Whether the model was written. */
  written: boolean;
  output?: string;
  format: PlanFormat;
  /** Whether the source was converted to GGUF. */
  converted: boolean;
  bytes: number;
  maxBytes?: number;
  mix?: Mix;
  /** The plan's estimates, if its analysis was calibrated. */
  predictedKl?: number;
  predictedDrift?: number;
  /** With a calibration: the file against the original, on the bundled evaluation text. */
  evaluation?: Evaluation;
  /** With the names in the output. */
  tensors: Assignment['tensors'] | Plan['tensors'];
  /** All notes and warnings. */
  notices: string[];
  /** The command that runs the file. */
  run?: string;
  /** With `--tensor-types`, the command that makes llama-quantize follow the plan. */
  llamaQuantize?: string;
}

/** The names of the tensors in each scheme, from the commonest. */
function bySchemes({ tensors }: Result): [scheme: string, names: string[]][] {
  const groups = new Map<string, string[]>(tensors.map(({ scheme }) => [scheme, []]));
  for (const { name, scheme } of tensors) groups.get(scheme)?.push(name);
  return [...groups].sort(([, a], [, b]) => b.length - a.length);
}

export function describePlanned(
  { bytes, mix, maxBytes, calibrated, predictedKl, predictedDrift }: Plan,
  calibrates: boolean,
): string {
  const planned = `Planned ${formatBytes(bytes)}${mix ? ` of ${mix}'s ${formatBytes(maxBytes)}` : ''}`;
  if (!calibrated) return `${planned} by weight error, which is a proxy for quality`;
  const [name, loss] = predictedKl === undefined ? ['1 − cosine', predictedDrift] : ['KL', predictedKl];
  const estimate =
    loss === undefined
      ? ''
      : `. Its ${name} is estimated at ${figure(loss)} on a text like the calibration's${calibrates ? '' : ', if it is written with --calibrate'}`;
  return `${planned} by measured sensitivity${estimate}`;
}

export function describeWritten(result: Result): string {
  const { output, bytes, tensors } = result;
  const tally = bySchemes(result).map(
    ([scheme, { length }]) => `${length} ${scheme === 'keep' ? 'kept' : `in ${scheme}`}`,
  );
  return `Wrote ${output}: ${formatBytes(bytes)}, ${counted(tensors.length, 'tensor')} (${tally.join(', ')}).`;
}

export function describeDryRun(result: Result): string {
  const { output, format, bytes, tensors } = result;
  const size = `${formatBytes(bytes)} (${counted(bytes, 'byte')})`;
  const heading = `Would write ${output ? `${output} as ` : ''}${format}: ${size}, ${counted(tensors.length, 'tensor')}.`;
  const rows = bySchemes(result).map(([scheme, names]) => [scheme, String(names.length), names[0] as string]);
  return `${printable(heading)}\n\n${table([['Scheme', 'Tensors', 'Such as'], ...rows], [0, 2])}`;
}
