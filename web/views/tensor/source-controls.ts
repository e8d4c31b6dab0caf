// The controls that change the data without leaving its source: the outlier's size, and the tensor of a file.
import { html, nothing } from 'lit';
import { guard } from 'lit/directives/guard.js';
import { live } from 'lit/directives/live.js';
import type { DataSource } from '../compute/protocol.js';
import { GENERATOR_LIMITS, LESSON_OUTLIER } from '../compute/sources.js';
import type { Result } from '../compute/study-client.js';
import { slider, valueOfEvent } from '../controls.js';
import { common } from '../messages/common.js';
import type { Language } from '../messages/language.js';
import { tensorMessages } from '../messages/tensor.js';
import { count, shapeText } from '../number-text.js';

export interface SourceProps {
  language: Language;
  source: DataSource;
  result?: Result;
  change(source: DataSource, gesture?: string): void;
}

/** A form that chooses any source. It takes the place of the two controls below. */
export interface SourceChooser {
  /** Takes this source as already shown, so that going back to it after a failure leaves the form as it is. */
  stayOn(source: DataSource): void;
  /** `notice` goes under the fields, where it is seen by whoever has just used them. */
  render(props: SourceProps, notice?: unknown): unknown;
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

/** The tensors of the file on screen, if it has several. */
export function tensorList({ language, source, result, change }: SourceProps) {
  const tensors = result?.catalog?.tensors ?? [];
  if (!result || tensors.length < 2) return nothing;
  const shown = result.request.source;
  const name = (source.kind === shown.kind && 'tensor' in source && source.tensor) || result.info?.name;
  const pick = (event: Event) => change({ ...shown, tensor: valueOfEvent(event) } as DataSource);
  const options = () =>
    tensors.map(
      (t) =>
        html`<option value=${t.name} .selected=${live(t.name === name)}>${t.name} (${shapeText(t.shape)})</option>`,
    );
  return html`<label class="field wide"><span>${tensorMessages[language].source.tensor(count(tensors.length))}</span>
    <select @change=${pick}>${guard([tensors, name], options)}</select>
  </label>`;
}
