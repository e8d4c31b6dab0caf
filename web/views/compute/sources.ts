// Defaults, limits and identity of data sources.
import type { DataSource, FileSource, Generator, KeyedSource } from './protocol.js';

export { DISTRIBUTIONS, OUTLIER_KINDS } from '../../core/chart-data/generator.js';

export interface Limits {
  min: number;
  max: number;
  /** A step of 1 asks for a whole number. */
  step: number;
}

export const LESSON_OUTLIER: Limits = { min: 0, max: 10, step: 0.1 };

export const GENERATOR_LIMITS = {
  rows: { min: 1, max: 4096, step: 1 },
  columns: { min: 1, max: 4096, step: 1 },
  seed: { min: 0, max: 999_999_999, step: 1 },
  outliers: { min: 0, max: 4096, step: 1 },
  outlierSize: { min: 1, max: 50, step: 0.5 },
  shift: { min: -10, max: 10, step: 0.1 },
} satisfies Record<string, Limits>;

export const generated = (settings: Partial<Generator> = {}): DataSource & { kind: 'generator' } => ({
  kind: 'generator',
  distribution: 'normal',
  rows: 128,
  columns: 256,
  seed: 1,
  outliers: 3,
  outlierKind: 'rows',
  outlierSize: 8,
  shift: 0,
  ...settings,
});

/** The name of the one folder that all the files came from, if there is one. */
export function folderOf({ paths = [] }: FileSource): string | undefined {
  const [name] = paths[0]?.split('/') ?? [];
  return paths.every((path) => path.startsWith(`${name}/`)) ? name : undefined;
}

/** The folder's name, or else each file's. */
export function namesOf(source: FileSource): string[] {
  const folder = folderOf(source);
  return folder ? [folder] : source.files.map((file) => file.name);
}

/**
 * A convolution's weights as the matrix that it multiplies by, with a row for each output. It is known by its last
 * axis, which is a kernel's width and so is shorter than the rows of stacked matrices.
 */
export function convolutionMatrix([outputs = 0, ...rest]: readonly number[]): number[] | undefined {
  const widest = rest.length > 2 ? 32 : 15;
  if (outputs < 2 || rest.length < 2 || (rest.at(-1) as number) > widest) return undefined;
  return [outputs, rest.reduce((product, side) => product * side)];
}

export const isConverted = (source: DataSource): boolean => 'convert' in source && source.convert === true;

const ids = new WeakMap<object, number>();
let lastId = 0;

function idOf(object: object): number {
  if (!ids.has(object)) ids.set(object, ++lastId);
  return ids.get(object) as number;
}

function originOf(source: DataSource): unknown {
  switch (source.kind) {
    case 'generator':
      return [source.distribution, source.rows, source.columns, source.seed];
    case 'values':
    case 'text':
      return idOf(source);
    case 'files':
      return source.files.map(idOf);
    case 'url':
      return source.url;
    default:
      return '';
  }
}

/** An address as the page sees it. A worker would resolve a relative one against its own script. */
function resolved(url: string): string {
  try {
    return new URL(url, document.baseURI).href;
  } catch {
    return url;
  }
}

/** The form in which a source goes to the service. */
export function keyed(given: DataSource, matrix = false): KeyedSource {
  const source = given.kind === 'url' ? { ...given, url: resolved(given.url) } : given;
  const origin = `${source.kind} ${originOf(source)}${isConverted(source) ? ' as GGUF' : ''}`;
  const made = source.kind === 'generator' || source.kind === 'lesson';
  const detail = made ? source : source.kind === 'values' ? null : source.tensor;
  return { source, origin, matrix, key: `${origin} ${matrix} ${JSON.stringify(detail)}` };
}
