// What the controls of the data share, and the slider of the outlier's size.
import { nothing } from 'lit';
import type { DataSource, Failure } from '../compute/protocol.js';
import { GENERATOR_LIMITS, LESSON_OUTLIER } from '../compute/sources.js';
import type { Result } from '../compute/study-client.js';
import { slider } from '../controls.js';
import { common } from '../messages/common.js';
import type { Language } from '../messages/language.js';

export interface SourceProps {
  language: Language;
  source: DataSource;
  result?: Result;
  /** Of the last source that was asked for. */
  failure?: Failure;
  change(source: DataSource, gesture?: string): void;
}

/** A form that chooses any source. It takes the place of the slider below. */
export interface SourceChooser {
  /** Takes this source as already shown, so that going back to it after a failure leaves the form as it is. */
  stayOn(source: DataSource): void;
  /** `below` goes under the fields, where it is seen by whoever has just used them. */
  render(props: SourceProps, below: unknown): unknown;
}

export function outlierSlider({ language, source, change }: SourceProps) {
  const label = common[language].outlier;
  if (source.kind === 'lesson') {
    const move = (outlier: number) => change({ ...source, outlier }, 'outlier');
    return slider(label, LESSON_OUTLIER, source.outlier, `${source.outlier}×`, move);
  }
  if (source.kind !== 'generator') return nothing;
  const move = (outlierSize: number) => change({ ...source, outlierSize }, 'outlier');
  return slider(label, GENERATOR_LIMITS.outlierSize, source.outlierSize, `${source.outlierSize}×`, move);
}
