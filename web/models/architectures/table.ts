// The architecture table, and what it says about a tensor's name.
import type { Place } from '../types/model.js';
import { type Architecture, MODEL_ROLES, type Role } from './architecture.js';
import { bert } from './families/bert.js';
import { gemma3 } from './families/gemma3.js';
import { gguf } from './families/gguf.js';
import { gptNeoX } from './families/gpt-neox.js';
import { gpt2 } from './families/gpt2.js';
import { llama, mistral } from './families/llama.js';
import { qwen2, qwen3 } from './families/qwen.js';

export const ARCHITECTURES: readonly Architecture[] = [gguf, llama, mistral, qwen2, qwen3, gemma3, gpt2, gptNeoX, bert];

interface Known {
  role: Role;
  architecture: Architecture;
  /** Whether the tensor holds a matrix for each expert. */
  stacked: boolean;
}

export interface Identity extends Place, Partial<Known> {
  /** Whether `stack` is a transformer's layers, rather than any numbered list of modules. */
  inLayers: boolean;
  expert?: number;
}

/** A layer's names also count by their last part alone, as an expert's `up_proj` does. */
function namesOf({ model, layer, aliases, expertStacks }: Architecture): [string, Role][] {
  const lastParts = Object.entries(layer).map(([name, role]): [string, Role] => [name.replace(/.*\./, ''), role]);
  return [...Object.entries({ ...model, ...layer, ...aliases, ...expertStacks }), ...lastParts];
}

/** A name that stands for several roles is here, but says nothing. */
const KNOWN = new Map<string, Known | undefined>();
for (const architecture of ARCHITECTURES) {
  for (const [name, role] of namesOf(architecture)) {
    if (!KNOWN.has(name)) KNOWN.set(name, { role, architecture, stacked: name in (architecture.expertStacks ?? {}) });
    else if (KNOWN.get(name)?.role !== role) KNOWN.set(name, undefined);
  }
}
const LONGEST = Math.max(...[...KNOWN.keys()].map((name) => name.split('.').length));
const LAYER_LISTS = new Set(['block', 'blocks', ...ARCHITECTURES.map(({ layers }) => layers.replace(/.*\./, ''))]);

const isNumber = (part: string) => /^\d{1,9}$/.test(part);
const isModelRole = (role: Role) => MODEL_ROLES.some((other) => other === role);

/** The longest known name that `parts` ends with. */
function knownAtEnd(parts: readonly string[]): Known | undefined {
  for (let length = Math.min(LONGEST, parts.length); length > 0; length--) {
    const known = KNOWN.get(parts.slice(-length).join('.'));
    if (known) return known;
  }
  return undefined;
}

/** A layer's role also covers what lies below it, such as its bias or its adapter's matrices. */
function knownInLayer(parts: readonly string[]): Known | undefined {
  for (let end = parts.length; end > 0; end--) {
    const known = knownAtEnd(parts.slice(Math.max(end - LONGEST, 0), end));
    if (known && !isModelRole(known.role)) return known;
  }
  return undefined;
}

/** The first number in a name is the layer. Later ones, such as an expert's, do not make another kind. */
export function identify(name: string): Identity {
  const stem = name.replace(/[./]weight$/, '');
  const parts = stem.split(/[./]/);
  const at = parts.findIndex(isNumber);
  const atEnd = stem === name ? undefined : knownAtEnd(parts);
  const inLayers = LAYER_LISTS.has(parts[at - 1] ?? '');
  const known = atEnd && isModelRole(atEnd.role) && !inLayers ? atEnd : knownInLayer(parts);
  if (at < 0) return { stack: '', kind: parts.join('.'), inLayers, ...known };
  const rest = parts.slice(at + 1);
  const expert = rest[rest.indexOf('experts') + 1] ?? '';
  return {
    stack: parts.slice(0, at).join('.'),
    layer: Number(parts[at]),
    kind: rest.map((part) => (isNumber(part) ? '*' : part)).join('.'),
    inLayers,
    ...(rest.includes('experts') && isNumber(expert) && { expert: Number(expert) }),
    ...known,
  };
}

/** Whether this is a normalisation's gain or bias, in any architecture. */
export const isNorm = (name: string): boolean => /(norm|(^|\.)ln)(_?\d+|_f)?\.(weight|bias)$/i.test(name);
