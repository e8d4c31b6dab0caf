// Two looks at the model that write nothing: beside a second model, and at its activations.
import * as models from '../../../models/index.js';
import type { Activations } from '../../../run/index.js';
import { toModelSource } from '../../../views/compute/loader.js';
import { type Comparison, nameFor, type Observation } from '../protocol.js';
import type { ModelSource } from '../state.js';
import { current, needed } from './held.js';
import { modelName } from './names.js';
import { loadRun, OBSERVED_WINDOWS } from './running.js';
import { start } from './tasks.js';

export async function compare(key: string, source: ModelSource, exact: boolean): Promise<Comparison> {
  const { original } = current().family;
  const part = start('compare').part('comparing');
  const other = await models.open(toModelSource(source), { signal: part.signal });
  try {
    const diff = await models.diff(original.model, other, { ...part, sample: !exact });
    const { tensors, grid } = original.about;
    const name = modelName(source, models.outline(other).files[0]?.name);
    return {
      key,
      origin: original.id,
      name,
      tensors,
      grid,
      diff: { ...diff, notices: [...other.notices, ...diff.notices] },
    };
  } finally {
    other.close();
  }
}

const inputName = (matrix: string) => `input of ${matrix}`;

/** As safetensors. The two rows of extremes bring in the outliers of the tokens that were not sampled. */
function toFile(inputs: readonly (readonly [matrix: string, Activations])[], name: string): File {
  const header: Record<string, unknown> = {};
  let offset = 0;
  const parts = inputs.flatMap(([matrix, { sample, min, max }]) => {
    const shape = [sample.data.length / min.length + 2, min.length] as const;
    const end = offset + 4 * shape[0] * shape[1];
    header[inputName(matrix)] = { dtype: 'F32', shape, data_offsets: [offset, end] };
    offset = end;
    return [sample.data, min, max];
  });
  const text = new TextEncoder().encode(JSON.stringify(header));
  return new File([BigUint64Array.of(BigInt(text.length)), text, ...parts] as BlobPart[], name);
}

/** A calibration has seen the activations already. Without one, a short text is run. */
export async function observe(): Promise<Observation> {
  const { family } = current();
  const [gguf, running] = [needed(family.gguf), start('observe')];
  const options = { ...running.part('running'), windows: OBSERVED_WINDOWS, importanceOnly: true };
  const calibration = gguf.calibration ?? (await (await loadRun()).calibrate(gguf.model, options));
  const inputs = [...calibration.importance.keys()].map((name) => [name, calibration.activations(name)] as const);
  const file = toFile(inputs, nameFor(family.name, 'activations.safetensors'));
  const opened = await models.open(file, { signal: running.signal });
  const analysis = await models.analyze(opened, 'keep', { signal: running.signal }).finally(() => opened.close());
  const found = new Map(
    analysis.tensors.map(({ name, flags }) => {
      const [outliers] = flags.flatMap((flag) => (flag.kind === 'outliers' && flag.axis === 'columns' ? [flag] : []));
      return [name, { name, outliers }];
    }),
  );
  const { tensors, grid } = gguf.about;
  return {
    ...{ origin: family.original.id, tokens: calibration.tokens, notices: calibration.notices, tensors, grid, file },
    sampledRows: inputs[0]?.[1].sample.shape[0] ?? 0,
    inputs: tensors.map(({ name }) => found.get(inputName(name))),
  };
}
