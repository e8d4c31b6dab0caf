// A data source's part of a link.

import type { DataSource } from '../../views/compute/protocol.js';
import { DISTRIBUTIONS, GENERATOR_LIMITS, generated, OUTLIER_KINDS } from '../../views/compute/sources.js';
import { exampleSource } from '../example/index.js';
import type { LinkReader, LinkValues } from './parameters.js';

/** Pasted text that is longer than this is left out, as a local file is. */
const MOST_TEXT = 2000;
const KINDS = ['example', 'generator', 'text', 'url', 'local'] as const;

function readGenerator(link: LinkReader): DataSource {
  const source = generated();
  for (const name of Object.keys(GENERATOR_LIMITS) as (keyof typeof GENERATOR_LIMITS)[]) {
    source[name] = link.number(name, GENERATOR_LIMITS[name], source[name]);
  }
  source.distribution = link.choice('distribution', DISTRIBUTIONS, source.distribution);
  source.outlierKind = link.choice('outlierKind', OUTLIER_KINDS, source.outlierKind);
  return source;
}

export function readSource(link: LinkReader): DataSource {
  const kind = link.choice('source', KINDS, 'example');
  const tensor = link.damaged.has('source') ? undefined : link.text('tensor');
  if (kind === 'example') return exampleSource(tensor);
  if (kind === 'generator') return readGenerator(link);
  if (kind === 'local') {
    link.local = true;
  } else {
    const given = link.text(kind);
    if (given && kind === 'text') return { kind, text: given, tensor };
    if (given) return { kind: 'url', url: given, tensor, convert: link.flag('convert') || undefined };
    link.damaged.add(kind);
  }
  return exampleSource();
}

export function writeSource(source: DataSource): LinkValues {
  const linkable =
    source.kind === 'text' ? source.text.length <= MOST_TEXT : KINDS.some((kind) => kind === source.kind);
  if (!linkable) return { source: 'local' };
  if (source.kind === 'example') return { source: source.kind, tensor: source.tensor };
  const { kind, ...rest } = source;
  return { source: kind, ...(rest as LinkValues) };
}
