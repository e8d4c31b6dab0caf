// A plan as arguments for llama-quantize.

import { isRecord, toOptionsRecord } from '../../core/arguments.js';
import { QuantscopeError, wrongArgument } from '../../core/errors.js';
import { storedType } from '../../core/format-table.js';
import { isWeightMatrix } from '../architectures/gguf-floats.js';
import { kindOf, unknownKind } from '../architectures/gguf-kinds.js';
import { identify } from '../architectures/table.js';
import { quoted } from '../limits.js';
import { forShell } from '../shell.js';
import { contentsOf } from '../tensors/contents.js';
import type { Analysis } from '../types/analysis.js';
import type { Model } from '../types/model.js';
import type { ExportPaths, Plan, PlanExport, PlannedTensor } from '../types/plan.js';
import { ggufType } from '../writers/gguf.js';

const DEFAULT_PATHS = { source: 'model-f16.gguf', output: 'model.gguf', tensorTypes: 'tensor-types.txt' };

/** The number of a part, as llama-gguf-split writes it. llama.cpp opens a split model only by its first part. */
const PART_NUMBER = /-\d{5}(?=-of-\d{5}\.gguf$)/;
/** Without an importance matrix, llama-quantize does not even copy a layer's tensor of these types. */
const NEED_IMPORTANCE = ['IQ1_S', 'IQ1_M', 'IQ2_XXS', 'IQ2_XS', 'IQ2_S', 'IQ3_XXS'];

/** Why llama-quantize would refuse this model, or write it wrongly. `picks` has one for each tensor. */
export function whyNotExportable(
  model: Model,
  analysis: Analysis,
  picks: readonly { scheme: string }[],
): string | undefined {
  const { gguf, metadata, tensors } = contentsOf(model);
  const { architecture } = kindOf(metadata);
  const unknown = unknownKind({ architecture, projectors: [] });
  if (gguf?.converted) return 'it needs a GGUF file. Write one in fp16 first, and plan from that';
  if (metadata.get('general.type') === 'adapter') return 'it takes no adapters';
  if (architecture === 'clip') return 'many of its builds take no projectors';
  if (architecture === undefined) return 'it needs a general.architecture';
  if (unknown) return `it is not known to take the ${unknown}`;
  if (gguf?.alignment !== 32) return 'it damages a file whose general.alignment is not 32';
  if (Number(metadata.get('split.count')) > 1 && !tensors.every(({ data }) => PART_NUMBER.test(data.location.name))) {
    return 'it finds the parts of a split model only by names such as model-00001-of-00002.gguf';
  }
  const needy = tensors.find(
    ({ name, dtype }, index) =>
      picks[index]?.scheme === 'keep' && NEED_IMPORTANCE.includes(dtype) && identify(name).inLayers,
  );
  if (needy && !analysis.weighted)
    return `it needs an importance matrix to keep ${quoted(needy.name)} as ${needy.dtype}`;
  const broken = analysis.tensors.find(({ stats }) => stats?.nonFinite);
  return broken && `it refuses the NaN or infinity in ${quoted(broken.name)}`;
}

/** llama-quantize splits its file at spaces and "=", and lowers the case, so all but plain bytes are written in hex. */
function toPattern(name: string): string {
  const escaped = Array.from(new TextEncoder().encode(name), (byte) => {
    const character = String.fromCharCode(byte);
    if (/[a-z0-9_]/.test(character)) return character;
    return character === '.' ? '\\.' : `\\x${byte.toString(16).padStart(2, '0')}`;
  });
  return `^${escaped.join('')}$`;
}

const isPlannedTensor = (value: unknown): value is PlannedTensor =>
  isRecord(value) &&
  Array.isArray(value.shape) &&
  [value.name, value.dtype, value.scheme].every((field) => typeof field === 'string');

function checkPlan(plan: Plan): void {
  if (!isRecord(plan) || plan.version !== 1 || !Array.isArray(plan.tensors) || !plan.tensors.every(isPlannedTensor)) {
    throw wrongArgument('plan', 'a version 1 plan, as plan() gives', plan);
  }
  if (plan.format !== 'gguf') {
    throw new QuantscopeError('UNSUPPORTED', `llama-quantize writes only GGUF, but this plan is for ${plan.format}`);
  }
  if (plan.notExportable !== undefined) {
    const message = `llama-quantize cannot make this file: ${plan.notExportable}. quantscope can write it`;
    throw new QuantscopeError('UNSUPPORTED', message);
  }
}

/**
 * The `--tensor-type-file` and the command that make llama-quantize give each tensor the plan's type. The base type is
 * Q8_0, because llama-quantize ignores overrides with F16 or `--pure`.
 */
export function exportPlan(plan: Plan, paths?: ExportPaths): PlanExport {
  checkPlan(plan);
  const given = toOptionsRecord(paths, ['source', 'output', 'tensorTypes', 'imatrix'], 'paths');
  function path(key: keyof ExportPaths, usual: string): string {
    const value = given[key] ?? usual;
    if (typeof value !== 'string' || value === '') throw wrongArgument(`paths.${key}`, 'a file name', value);
    return value.startsWith('-') ? `./${value}` : value;
  }

  // The kept matrices are listed too, since llama-quantize would quantize some that llama.cpp needs as floats.
  const rows = plan.tensors
    .filter(isWeightMatrix)
    .map((tensor) => ({ ...tensor, type: ggufType(tensor, tensor.scheme).name }));
  const requantizes = rows.some(({ dtype, type }) => storedType(dtype)?.family === 'gguf' && type !== dtype);
  const source = path('source', DEFAULT_PATHS.source).replace(PART_NUMBER, '-00001');
  const argv = [
    'llama-quantize',
    ...(requantizes ? ['--allow-requantize'] : []),
    ...(plan.importance || given.imatrix !== undefined ? ['--imatrix', path('imatrix', 'imatrix.gguf')] : []),
    ...['--tensor-type-file', path('tensorTypes', DEFAULT_PATHS.tensorTypes)],
    ...[source, path('output', DEFAULT_PATHS.output), 'Q8_0'],
  ];
  return {
    tensorTypes: rows.map(({ name, type }) => `${toPattern(name)}=${type.toLowerCase()}\n`).join(''),
    command: argv.map(forShell).join(' '),
    argv,
  };
}
