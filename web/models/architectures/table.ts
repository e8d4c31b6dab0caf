// The architecture table, and what it says about a tensor's name.
import type { Place } from '../types/model.js';
import { type Architecture, MODEL_ROLES, type Role } from './architecture.js';
import { encoders } from './families/encoders.js';
import { gguf } from './families/gguf.js';
import { gptNeoX } from './families/gpt-neox.js';
import { gpt2 } from './families/gpt2.js';
import { llama } from './families/llama.js';

export const ARCHITECTURES: readonly Architecture[] = [gguf, llama, gpt2, gptNeoX, encoders];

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

const KNOWN = new Map<string, Known>();
for (const architecture of ARCHITECTURES) {
  const { roles, expertStacks = {} } = architecture;
  for (const [name, role] of Object.entries({ ...roles, ...expertStacks })) {
    KNOWN.set(name, { role, architecture, stacked: name in expertStacks });
  }
}
const LONGEST = Math.max(...[...KNOWN.keys()].map((name) => name.split('.').length));
const LAYER_LISTS = new Set(ARCHITECTURES.flatMap(({ layers }) => layers));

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
