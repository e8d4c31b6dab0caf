import { html, nothing } from 'lit';
import { figure } from '../../views/charts/figure.js';
import type { Compute } from '../../views/compute/client.js';
import { Latest } from '../../views/compute/latest.js';
import type { DataSource } from '../../views/compute/protocol.js';
import type { ViewService } from '../../views/compute/service.js';
import { convolutionMatrix, DISTRIBUTIONS, keyed } from '../../views/compute/sources.js';
import { failureBox, numberField, quantizedNotice, selectField, slider } from '../../views/controls.js';
import { common } from '../../views/messages/common.js';
import { tensorMessages } from '../../views/messages/tensor.js';
import { count, percent, shapeText } from '../../views/number-text.js';
import { SchemePicker } from '../../views/tensor/scheme-picker.js';
import type { TensorState } from '../../views/tensor/state.js';
import { heading, nameOf } from '../../views/tensor/summary.js';
import { slotsOf } from '../../views/theme.js';
import { View, type ViewProps } from '../../views/view.js';
import type { LazyService } from '../lazy-service.js';
import { sourceMessages } from '../tensor/messages.js';
import { channelErrors, fillCurve, fillOf } from './charts.js';
import { matmulMessages } from './messages.js';
import { productTable } from './product-table.js';
import type { MatmulService, Products } from './service.js';
import { MATMUL_LIMITS, type MatmulState } from './state.js';

export interface MatmulProps extends ViewProps<MatmulState> {
  compute: Compute<ViewService & { matmul: LazyService<MatmulService> }>;
  tensor: Pick<TensorState, 'source' | 'schemes'>;
  changeTensor(patch: Partial<TensorState>): void;
  openTensor(patch: Partial<TensorState>): void;
}

type Result = Products & { source: DataSource; key: string };

/** Activations times one tensor, in each scheme: the error, the speed here, and the fill of a matrix unit. */
export class MatmulView extends View<MatmulProps> {
  readonly #compute: MatmulProps['compute'] = (call) => this.props.compute(call);
  readonly #picker = new SchemePicker(this.#compute, this.redraw);
  readonly #products = new Latest<Result>(this.redraw, () => void this.#compute((service) => service.matmul('stop')));

  readonly #change = (patch: Partial<MatmulState>, gesture?: string) =>
    this.props.onChange({ ...this.props.state, ...patch }, gesture);

  protected override update(): void {
    const { state, tensor } = this.props;
    const source = keyed(tensor.source, true);
    this.#products.ask(source.key + JSON.stringify([tensor.schemes, state]), async () => {
      const answer = await this.#compute((service) => service.matmul('multiply', source, tensor.schemes, state));
      return answer.failure ? answer : { value: { ...answer.value, source: tensor.source, key: source.key } };
    });
  }

  override dispose(): void {
    void this.#compute((service) => service.matmul('close'));
    super.dispose();
  }

  readonly #again = (): void => {
    this.#products.forget();
    this.set(this.props);
  };

  readonly #pickerProps = () => ({
    language: this.props.language,
    schemes: this.props.tensor.schemes,
    change: (schemes: readonly string[]) => this.props.changeTensor({ schemes }),
  });

  #form() {
    const { language, state, openTensor } = this.props;
    const t = matmulMessages[language].form;
    const { distribution, distributions } = sourceMessages[language];
    const choices = DISTRIBUTIONS.map((name) => [name, distributions[name]] as const);
    const slide = (key: 'batch' | 'spikeSize', shown: string) =>
      slider(t[key], MATMUL_LIMITS[key], state[key], shown, (value) => this.#change({ [key]: value }, key));
    return html`<div class="card stack tight">
      <h2 class="title">${t.title}</h2>
      <p class="note">${t.note}</p>
      ${slide('batch', count(state.batch))}
      <div class="fields">
        ${selectField(distribution, choices, state.inputs, (inputs) => this.#change({ inputs }))}
        ${numberField(t.spikes, MATMUL_LIMITS.spikes, state.spikes, (spikes) => this.#change({ spikes }))}
      </div>
      ${state.spikes > 0 ? slide('spikeSize', `${state.spikeSize}×`) : nothing}
      <button type="button" @click=${() => openTensor({})}>${t.choose}</button>
    </div>`;
  }

  #results(result: Result) {
    const { language } = this.props;
    const t = matmulMessages[language];
    const { m, n, k, rows, source, info } = result;
    const tensor = nameOf(source, result);
    const { asMatrix } = tensorMessages[language].summary;
    const slots = slotsOf(result.products.map(({ scheme }) => scheme));
    const facts = {
      activations: shapeText([m, k]),
      weights: shapeText([n, k]),
      output: shapeText([m, n]),
      path: t.paths[result.kernels],
      fill: percent(fillOf(m, n, k)),
    };
    const fact = (name: keyof typeof facts) =>
      html`<div><dt>${t.facts[name]}</dt><dd data-fact=${name}>${facts[name]}</dd></div>`;
    const again = html`<button type="button" class="small" @click=${this.#again}>${t.again}</button>`;
    return html`<div class="summary">
        <p class="note">${t.lead}</p>
        ${heading(language, source, result)}
        <dl>${(Object.keys(facts) as (keyof typeof facts)[]).map(fact)}</dl>
        ${info && convolutionMatrix(info.shape) ? html`<p class="notice">${asMatrix(shapeText(info.shape), count(k))}</p>` : nothing}
        ${n < rows ? html`<p class="note">${t.cut(count(n), count(rows))}</p>` : nothing}
      </div>
      ${quantizedNotice(language, info?.dtype)}${productTable({ language, result, slots, tensor, tools: again })}
      <div class="pair">
        ${figure(channelErrors(language, result, slots), { language, saving: true, tensor })}
        ${figure(fillCurve(language, result), { language, saving: true, tensor })}
      </div>`;
  }

  protected template() {
    const { language, tensor } = this.props;
    const { value, failure, busy } = this.#products;
    // The last figures may wait for their successors only if those are coming, and are of the same tensor.
    const result = !failure && value?.key === keyed(tensor.source, true).key ? value : undefined;
    const again = html`<div><button type="button" @click=${this.#again}>${matmulMessages[language].again}</button></div>`;
    return html`<div class="tensor sided" aria-busy=${busy}>
      <div class="side">${this.#form()}${this.#picker.render(this.#pickerProps)}</div>
      <div class="stack results">
        ${busy ? html`<div class="progress" role="progressbar" aria-label=${common[language].working}></div>` : nothing}
        ${failureBox(language, failure)}
        ${result ? this.#results(result) : busy ? html`<div class="card blank"></div>` : again}
      </div>
    </div>`;
  }
}
