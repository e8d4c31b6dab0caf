// A plan as arguments for llama-quantize.
import { isRecord, toOptionsRecord } from '../../core/arguments.js';
import { QuantscopeError, wrongArgument } from '../../core/errors.js';
import { storedType } from '../../core/format-table.js';
import { isKeptInGguf } from '../architectures/gguf-floats.js';
import type { ExportPaths, Plan, PlanExport, PlannedTensor } from '../types/plan.js';
import { ggufType } from '../writers/gguf.js';

const DEFAULT_PATHS = { source: 'model-f16.gguf', output: 'model.gguf', tensorTypes: 'tensor-types.txt' };

/** llama-quantize splits its file at spaces and "=", and lowers the case, so all but plain bytes are written in hex. */
function toPattern(name: string): string {
  const escaped = Array.from(new TextEncoder().encode(name), (byte) => {
    const character = String.fromCharCode(byte);
    if (/[a-z0-9_]/.test(character)) return character;
    return character === '.' ? '\\.' : `\\x${byte.toString(16).padStart(2, '0')}`;
  });
  return `^${escaped.join('')}$`;
}

const forShell = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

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

  const rows = plan.tensors
    .filter((tensor) => !isKeptInGguf(tensor))
    .map((tensor) => ({ ...tensor, type: ggufType(tensor, tensor.scheme).name }));
  const requantizes = rows.some(({ dtype, type }) => storedType(dtype)?.family === 'gguf' && type !== dtype);
  const argv = [
    'llama-quantize',
    ...(requantizes ? ['--allow-requantize'] : []),
    ...(plan.importance || given.imatrix !== undefined ? ['--imatrix', path('imatrix', 'imatrix.gguf')] : []),
    ...['--tensor-type-file', path('tensorTypes', DEFAULT_PATHS.tensorTypes)],
    ...[path('source', DEFAULT_PATHS.source), path('output', DEFAULT_PATHS.output), 'Q8_0'],
  ];
  return {
    tensorTypes: rows.map(({ name, type }) => `${toPattern(name)}=${type.toLowerCase()}\n`).join(''),
    command: argv.map(forShell).join(' '),
    argv,
  };
}
