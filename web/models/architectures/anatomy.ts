// What a model's tensors and settings say about it as a whole.
import type { Model } from '../types/model.js';
import type { Role } from './architecture.js';
import { ARCHITECTURES, type Identity, identify } from './table.js';

export interface Anatomy {
  /** For each tensor, in order. */
  identities: Identity[];
  /** The indices of the matrices that give the logits: the head, or else the token embedding if it serves as one. */
  heads: number[];
  /** The index of the norm that feeds them. */
  finalNorm?: number;
  /** By stack. A vision tower and a language model each have their own. */
  lastLayers: Map<string, number>;
  /** The share of a layer's experts that one token passes through. */
  activeExperts: number;
}

const prefixOf = (name: string) => name.split('.').slice(0, -2).join('.');

export function anatomyOf({ tensors, metadata }: Pick<Model, 'tensors' | 'metadata'>): Anatomy {
  const identities = tensors.map(({ name }) => identify(name));
  const withRole = (wanted: Role) => identities.flatMap(({ role }, index) => (role === wanted ? index : []));
  const prefixAt = (index: number) => prefixOf(tensors[index]?.name ?? '');
  const name = String(metadata['general.architecture']);
  const setting = (key: string) => metadata[`${name}.${key}`];

  const isEncoder =
    ARCHITECTURES.some(({ encoder, ggufNames }) => encoder && ggufNames?.includes(name)) ||
    setting('attention.causal') === false ||
    Number(setting('pooling_type')) > 0;
  const embeddings = withRole('token_embd').filter((index) => !isEncoder && !identities[index]?.architecture?.encoder);
  const untied = withRole('output');
  const heads = untied.length > 0 ? untied : embeddings;
  // Other parts of a model, such as a vision tower, end in norms of the same name.
  const prefixes = new Set([...embeddings, ...heads].map(prefixAt));
  const finalNorm = withRole('output_norm').find((index) => prefixes.has(prefixAt(index)));

  const lastLayers = new Map<string, number>();
  for (const { stack, layer = 0 } of identities) lastLayers.set(stack, Math.max(layer, lastLayers.get(stack) ?? 0));
  const share = Number(setting('expert_used_count')) / Number(setting('expert_count'));
  return { identities, heads, finalNorm, lastLayers, activeExperts: share > 0 && share < 1 ? share : 1 };
}
