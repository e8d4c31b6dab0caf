// A calibration as `analyze` and `write` use it.
import { QuantscopeError } from '../../core/errors.js';
import type { Calibrator, Sensitivity } from '../../models/importance/calibration.js';
import { contentsOf } from '../../models/tensors/contents.js';
import type { Model } from '../../models/types/model.js';
import { type Network, networkOf } from '../network.js';
import { distinctIn } from '../windows.js';
import { locationsOf, tokensIn } from '../workers.js';
import { type Measured, measureLayers, roundLayers } from './layers.js';

/** With 128 tokens, a plan for pythia-70m was worse than an uncalibrated one. With 1,024, it was far better. */
const [FEWEST_TOKENS, FEWEST_DISTINCT] = [1000, 200];

/** The same for a model that is opened or converted again. */
function identityOf(network: Network): string {
  const files = locationsOf([network]).map((file) => [
    ...[file.name, file.size],
    ...(file.kind === 'path' ? [file.path, file.modified] : file.kind === 'url' ? [file.url] : []),
  ]);
  return JSON.stringify([{ ...network.settings, label: '' }, ...new Set(files.map(String))]);
}

const networkIn = (model: Model) => networkOf(contentsOf(model), 'the model');

export function calibratorFor(network: Network, measured: Measured): Calibrator & { measured: Measured } {
  const identity = identityOf(network);
  let sensitivities: Map<string, Sensitivity> | undefined;
  const tokens = tokensIn(measured.windows);
  const isThin =
    tokens < FEWEST_TOKENS || distinctIn(measured.windows) < Math.min(FEWEST_DISTINCT, network.vocabulary / 8);
  return {
    measured,
    about: { kind: network.settings.pooling > 0 ? 'embedding' : 'language', tokens, ...(isThin && { thin: true }) },
    order: measured.inputs.flatMap(({ names }) => names),
    check(model) {
      if (!contentsOf(model).gguf) {
        const advice = "Give it the model that convert(model, 'gguf') makes, which can be written as safetensors too";
        throw new QuantscopeError(
          'INVALID_ARGUMENT',
          `A calibration goes by GGUF's names and order of rows. ${advice}`,
        );
      }
      if (identityOf(networkIn(model)) === identity) return;
      throw new QuantscopeError('INVALID_ARGUMENT', 'The calibration was made from another model, or from other files');
    },
    async measure(model, running) {
      sensitivities ??= await measureLayers(networkIn(model), measured, running);
      return sensitivities;
    },
    round: (model, schemes, running) => roundLayers(networkIn(model), measured, schemes, running),
  };
}
