// The task that encodes one tensor, or a run of its rows.
import { copyPiece } from '../../core/assembly.js';
import type { Packed } from '../../core/types.js';
import { type ModelsContext, type Portion, runPasses } from './portion.js';

export interface EncodeInput extends Portion {
  scheme: string;
  importance?: Float32Array;
}

export interface EncodeStep {
  /** Empty while the encoder is only surveying. */
  piece: Packed;
  /** How much of the task is done. */
  share: number;
  /** On the last step: the scheme, with inferred keys written in. */
  scheme?: string;
}

export async function* encode(input: EncodeInput, context: ModelsContext): AsyncGenerator<EncodeStep, void> {
  const { engine } = context;
  const job = engine.call((wasm) => new wasm.EncoderJob(input.scheme, input.shape, { importance: input.importance }));
  try {
    for await (const share of runPasses(input, [job], context)) {
      if (!job.done()) yield { piece: engine.call(() => copyPiece(job.drain())), share };
    }
    yield engine.call(() => ({ piece: copyPiece(job.drain()), share: 1, scheme: job.layout().scheme }));
  } finally {
    job.delete();
  }
}
