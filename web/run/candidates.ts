// What is measured against the original. A scheme or a plan is really written, so that it is the very file that is run.
import { isRecord } from '../core/arguments.js';
import { loadModelsEngine } from '../core/engine/models-engine.js';
import { QuantscopeError } from '../core/errors.js';
import { importBuiltin } from '../core/pool/protocol.js';
import { canonicalScheme } from '../core/schemes.js';
import { Folder } from '../models/convert/folder.js';
import { quoted } from '../models/limits.js';
import { open } from '../models/readers/open.js';
import { inNode } from '../models/sources/node.js';
import { type Contents, contentsOf, openModels } from '../models/tensors/contents.js';
import type { Importance } from '../models/types/analysis.js';
import type { Model } from '../models/types/model.js';
import type { Assignment, Plan, PlanFormat } from '../models/types/plan.js';
import { isPlan } from '../models/writers/choices.js';
import { WRITERS } from '../models/writers/table.js';
import { write, writtenBytes } from '../models/writers/write.js';
import type { Job } from './job.js';
import { type Network, networkOf } from './network.js';

export interface Original {
  source: Model;
  gguf: Model;
  network: Network;
}

export const isModel = (candidate: unknown): candidate is Model => openModels.has(candidate as Model);

/** Its file's name, or its folder's where Transformers named the file. */
export function labelOf(model: Model): string {
  const [file] = contentsOf(model).files;
  const address =
    file?.kind === 'path' ? file.path : file?.kind === 'url' ? file.url.replace(/\/resolve\/[^/]+/, '') : '';
  const folder = /([^/\\]+)[/\\](?:snapshots[/\\]\w+[/\\])?(?:pytorch_)?model\b[^/\\]*\.(?:safetensors|bin|json)$/.exec(
    address,
  );
  return folder?.[1] ?? (file?.name || 'a model');
}

/** GGUF's type for ordinary tokens. The others, such as added tokens and padding, are named in several ways. */
const NORMAL_TOKEN = 1;

function differentToken({ metadata: ours }: Contents, { metadata: theirs }: Contents): string | undefined {
  const listOf = (key: string) =>
    [ours, theirs].map((each) => (each.get(`tokenizer.ggml.${key}`) ?? []) as ArrayLike<unknown>);
  const [[a = [], b = []], types] = [listOf('tokens'), listOf('token_type')];
  for (let id = 0; id < Math.min(a.length, b.length); id++) {
    if (a[id] === b[id] || types.every((list) => (list[id] ?? NORMAL_TOKEN) !== NORMAL_TOKEN)) continue;
    return `token ${id} is ${quoted(String(b[id]))}, not ${quoted(String(a[id]))}`;
  }
  return undefined;
}

/** Refuses a model whose outputs and hidden states cannot be set against the original's. */
export function checkComparable(original: Original, other: Omit<Original, 'source'>, context: number): void {
  const [ours, theirs] = [original.network, other.network];
  const refuse = (problem: string) =>
    new QuantscopeError('INVALID_ARGUMENT', `Cannot compare ${theirs.settings.label} with the original: ${problem}`);
  if (ours.vocabulary !== theirs.vocabulary)
    throw refuse(`its vocabulary has ${theirs.vocabulary} tokens, not ${ours.vocabulary}`);
  const token = differentToken(contentsOf(original.gguf), contentsOf(other.gguf));
  if (token) throw refuse(`it has another vocabulary, in which ${token}`);
  if (ours.settings.layers !== theirs.settings.layers)
    throw refuse(`it has ${theirs.settings.layers} layers, not ${ours.settings.layers}`);
  for (const [name, { shape }] of theirs.tensors) {
    const wanted = ours.tensors.get(name)?.shape ?? shape;
    if (shape.join() !== wanted.join())
      throw refuse(`${quoted(name)} has the shape [${shape.join(', ')}], not [${wanted.join(', ')}]`);
  }
  if (ours.settings.pooling > 0 !== theirs.settings.pooling > 0)
    throw refuse('only one of the two is an embedding model');
  if (theirs.context < context) throw refuse(`its context is ${theirs.context} tokens, not ${context}`);
}

export interface Recipe {
  label: string;
  model: Model;
  format: PlanFormat;
  choice: string | Plan | Assignment;
}

/** What `write` is to be given. A scheme goes into GGUF if that can hold it. Throws if the file could not be written. */
export async function recipeFor(
  candidate: unknown,
  { source, gguf }: Original,
  { given, signal }: Job,
): Promise<Recipe> {
  let recipe: Recipe;
  if (isPlan(candidate)) {
    const choice = candidate as Plan;
    const first = isRecord(choice.tensors?.[0]) ? choice.tensors[0].name : undefined;
    const model = gguf.tensors.some(({ name }) => name === first) ? gguf : source;
    const fits = contentsOf(model).gguf && choice.tensors.every((each) => WRITERS.gguf.stores(String(each?.scheme)));
    const label = choice.mix ?? (choice.bytes ? `plan of ${Number((choice.bytes / 1e6).toPrecision(4))} MB` : 'plan');
    recipe = { label, model, format: choice.format ?? (fits ? 'gguf' : 'safetensors'), choice };
  } else {
    const scheme = canonicalScheme(await loadModelsEngine(), candidate);
    const fits = WRITERS.gguf.stores(scheme);
    recipe = { label: scheme, model: fits ? gguf : source, format: fits ? 'gguf' : 'safetensors', choice: scheme };
  }
  await writtenBytes(recipe.model, recipe.choice, {
    format: recipe.format,
    importance: given.importance as Importance,
    signal,
  });
  return recipe;
}

/** Opens the bytes from a temporary file in Node, and else from a Blob, which a browser may keep on disk. */
async function openTemporary(
  bytes: ReadableStream<Uint8Array>,
  name: string,
  cleanUps: (() => unknown)[],
): Promise<Model> {
  if (!inNode) return open(new File([await new Response(bytes).blob()], name));
  const files = await importBuiltin<typeof import('node:fs/promises')>('fs/promises');
  const parent = (await importBuiltin<typeof import('node:os')>('os')).tmpdir();
  try {
    const folder = await files.mkdtemp(`${parent}/quantscope-`);
    cleanUps.push(() => files.rm(folder, { recursive: true, force: true }));
    await files.writeFile(`${folder}/${name}`, bytes as AsyncIterable<Uint8Array>);
    return await open(`${folder}/${name}`);
  } catch (cause) {
    if (cause instanceof QuantscopeError) throw cause;
    throw new QuantscopeError('IO', `Could not write a temporary file in ${parent}: ${(cause as Error).message}`, {
      cause,
    });
  }
}

/** Writes the recipe's file and opens it. `cleanUps` takes what removes it. */
export async function quantized(
  { label, model, format, choice }: Recipe,
  { given, workers, signal }: Job,
  onFraction: (fraction: number) => void,
  cleanUps: (() => unknown)[],
): Promise<{ file: Model; network: Network }> {
  const options = { format, importance: given.importance as Importance, workers, signal };
  const bytes = write(model, choice, { ...options, onProgress: ({ fraction }) => onFraction(fraction) });
  const file = await openTemporary(bytes, `model.${format}`, cleanUps);
  cleanUps.push(() => file.close());
  // Safetensors keeps only the tensors, so the settings are those of the model that it was made from.
  const contents = { ...contentsOf(model), tensors: contentsOf(file).tensors };
  const gguf = contents.gguf
    ? contents
    : await (await import('../models/convert/to-gguf.js')).toGguf(contents, new Folder(contents, signal));
  return { file, network: networkOf(gguf, label) };
}
