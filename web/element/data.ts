// The numbers that an element's attributes and `data` stand for.
import { toShape, toTensor } from '../core/arguments.js';
import { QuantscopeError, wrongArgument } from '../core/errors.js';
import type { Tensor } from '../core/types.js';
import type { DataSource } from '../views/compute/protocol.js';
import { DISTRIBUTIONS, GENERATOR_LIMITS, generated, LESSON_OUTLIER, OUTLIER_KINDS } from '../views/compute/sources.js';
import { INITIAL_OUTLIER } from '../views/lessons/outlier-view.js';
import type { Attributes } from './attributes.js';
import { called, readChoice, readNumber, toNumber } from './parse.js';

function readShape({ shape }: Attributes): number[] | undefined {
  if (shape === undefined) return undefined;
  const dims = shape.replace(/^\[\s*|\s*\]$/g, '').split(/\s*[x×,]\s*|\s+/);
  if (dims.every((dim) => /^\d+$/.test(dim))) return dims.map(Number);
  throw wrongArgument(called('shape'), 'sizes such as 16x64', shape);
}

/** Rows end at a semicolon or a closing bracket. The text reader would take more, but only `src` may load a reader. */
function parseValues(text: string): Tensor {
  if (/\]\s*\][^\d]*\d/.test(text)) {
    throw wrongArgument(called('values'), 'one list of numbers or of rows, with any further axes in shape', text);
  }
  // Either would shift the values: decimal commas or lines of CSV, and a cell that is empty.
  if ((/\d,\d/.test(text) && /\d\s+[-+−.\d]/.test(text)) || /,\s*,/.test(text)) {
    throw wrongArgument(
      called('values'),
      'numbers with decimal points, one separator between them and ; between rows',
      text,
    );
  }
  const lines = text.split(/[;\]]/).map((line) => line.match(/[^\s,[]+/g) ?? []);
  const rows = lines
    .filter((words) => words.length > 0)
    .map((words, row, all) =>
      words.map((word, column) => {
        const value = toNumber(word);
        if (Number.isFinite(value)) return value;
        throw wrongArgument(`values${all.length > 1 ? `[${row}]` : ''}[${column}]`, 'a finite number', word);
      }),
    );
  return toTensor(rows.length === 1 ? rows[0] : rows, 'values');
}

function shaped(attributes: Attributes, { data, shape }: Tensor): DataSource {
  return { kind: 'values', values: { data, shape: toShape(readShape(attributes) ?? shape, data.length) } };
}

function readGenerator(attributes: Attributes): DataSource {
  const usual = generated();
  const shape = readShape(attributes) ?? [usual.rows, usual.columns];
  const [rows = 0, columns = 0] = shape.length === 1 ? [1, ...shape] : shape;
  const { max } = GENERATOR_LIMITS.columns;
  if (shape.length > 2 || shape.some((dim) => dim < 1 || dim > max)) {
    throw wrongArgument(`${called('shape')} of a generator`, `one or two sizes from 1 to ${max}`, attributes.shape);
  }
  return generated({
    rows,
    columns,
    distribution: readChoice(attributes, 'generator', DISTRIBUTIONS),
    seed: readNumber(attributes, 'seed', GENERATOR_LIMITS.seed) ?? usual.seed,
    shift: readNumber(attributes, 'shift', GENERATOR_LIMITS.shift) ?? usual.shift,
    outliers: readNumber(attributes, 'outliers', GENERATOR_LIMITS.outliers) ?? usual.outliers,
    outlierKind: readChoice(attributes, 'outlier-kind', OUTLIER_KINDS) ?? usual.outlierKind,
    outlierSize: readNumber(attributes, 'outlier', GENERATOR_LIMITS.outlierSize) ?? usual.outlierSize,
  });
}

function resolved(src: string): string {
  try {
    return new URL(src, document.baseURI).href;
  } catch (cause) {
    throw new QuantscopeError('INVALID_ARGUMENT', `${called('src')} is not a URL: ${src}`, { cause });
  }
}

export const readOutlier = (attributes: Attributes): number =>
  readNumber(attributes, 'outlier', LESSON_OUTLIER) ?? INITIAL_OUTLIER.outlier;

export function readSource(attributes: Attributes, data?: { value: unknown }): DataSource {
  const { values, src, tensor, generator } = attributes;
  if (data) return shaped(attributes, toTensor(data.value, 'data'));
  if (values) return shaped(attributes, parseValues(values));
  if (src) return { kind: 'url', url: resolved(src), tensor };
  if (generator) return readGenerator(attributes);
  return { kind: 'lesson', outlier: readOutlier(attributes) };
}
