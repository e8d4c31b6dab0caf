// A calibration as `analyze` and `write` use it.
import { QuantscopeError } from '../../core/errors.js';
import type { Calibrator, Sensitivity } from '../../models/importance/calibration.js';
import type { Location } from '../../models/sources/location.js';
import { contentsOf } from '../../models/tensors/contents.js';
import type { StoredTensor } from '../../models/tensors/tensor.js';
import type { Model } from '../../models/types/model.js';
import { type Network, networkOf } from '../network.js';
import { isThin } from '../windows.js';
import { locationsOf, tokensIn } from '../workers.js';
import { type Measured, measureLayers, roundLayers } from './layers.js';
import { inSourceOrder } from './source-order.js';

/** The same for a file that is opened again. */
const identityOf = (file: Location): string =>
  String([
    file.name,
    file.size,
    ...(file.kind === 'path' ? [file.path, file.modified] : file.kind === 'url' ? [file.url] : []),
  ]);

const describe = (network: Network): string =>
  JSON.stringify([{ ...network.settings, label: '' }, ...new Set(locationsOf([network]).map(identityOf))]);

/** Whether the network's tensors were converted from these. */
function isMadeOf({ tensors }: Network, sources: readonly StoredTensor[]): boolean {
  const placeOf = ({ data }: StoredTensor) => `${identityOf(data.location)} ${data.offset}`;
  const places = new Map(sources.map((tensor) => [tensor.name, placeOf(tensor)]));
  return [...tensors.values()].every(
    (tensor) => tensor.name === 'rope_freqs.weight' || places.get(tensor.convertedFrom ?? '') === placeOf(tensor),
  );
}

export function calibratorFor(network: Network, measured: Measured) {
  let sensitivities: Map<string, Sensitivity> | undefined;
  const tokens = tokensIn(measured.windows);
  const kind = network.settings.pooling > 0 ? 'embedding' : 'language';
  const about: Calibrator['about'] = { kind, tokens, ...(isThin(measured.windows, network) && { thin: true }) };
  const runOn = (own: Network): Calibrator => ({
    about,
    order: measured.inputs.flatMap(({ names }) => names),
    async measure(running) {
      sensitivities ??= await measureLayers(own, measured, running);
      return sensitivities;
    },
    round: (schemes, running) => roundLayers(own, measured, schemes, running),
  });
  function applyTo(model: Model): Calibrator {
    const contents = contentsOf(model);
    const own = contents.gguf && networkOf(contents, 'the model');
    if (own && describe(own) === describe(network)) return runOn(own);
    if (contents.onnx && isMadeOf(network, contents.tensors)) return inSourceOrder(runOn(network), network);
    throw new QuantscopeError(
      'INVALID_ARGUMENT',
      own || contents.onnx
        ? 'The calibration was made from another model, or from other files'
        : "A calibration goes by GGUF's names and order of rows. Give it the model that convert(model, 'gguf') makes, " +
            'which can be written as safetensors too',
    );
  }
  return { measured, about, applyTo };
}
