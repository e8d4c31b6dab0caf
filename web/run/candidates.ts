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
import type { Model } from '../models/types/model.js';
import type { Assignment, Plan, PlanFormat } from '../models/types/plan.js';
import { assign, isPlan } from '../models/writers/choices.js';
import { WRITERS } from '../models/writers/table.js';
import { WITHOUT_CALIBRATION, type WriteOptions, write, writtenBytes } from '../models/writers/write.js';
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

/** Each model is run with its own settings, so a difference in them would pass for damage to the weights. */
export function settingNotices({ settings: ours }: Network, { settings: theirs }: Network): string[] {
  const { label, shapes: _, ...own } = theirs;
  const keys = Object.keys(own) as (keyof typeof own)[];
  const differing = keys.filter((key) => Math.abs(Number(own[key]) - Number(ours[key])) > 1e-6 * Number(ours[key]));
  const names = differing.map((key) => key.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)).join(', ');
  return names
    ? [`${label} differs from the original in its settings (${names}), so its figures are not of its weights alone.`]
    : [];
}

export interface Recipe {
  label: string;
  model: Model;
  format: PlanFormat;
  choice: string | Plan | Assignment;
  notices: string[];
}

/** A result bears its scheme's name, though most of the tensors may have fallen back to another. */
function fallbackNotices(scheme: string, { tensors }: Assignment): string[] {
  const used = tensors.map((tensor) => tensor.scheme).filter((each) => each !== 'keep');
  const others = used.filter((each) => each !== scheme);
  const instead = [...new Set(others)].join(' or ');
  return instead
    ? [
        `The rows of ${others.length} of the ${used.length} quantized tensors do not suit ${scheme}, so those are in ${instead}.`,
      ]
    : [];
}

/** `write` would say that the importance is for another model. */
function checkImportanceNames({ label, model }: Recipe, gguf: Model, importance: unknown): void {
  const covers = ({ tensors }: Model) => importance instanceof Map && tensors.some(({ name }) => importance.has(name));
  if (covers(model) || !covers(gguf)) return;
  throw new QuantscopeError(
    'INVALID_ARGUMENT',
    `The importance matrix has GGUF's names, but ${label} is written as safetensors, with the source's. Evaluate it without the matrix`,
  );
}

const steering = ({ importance, calibration }: Job['given']) => ({ importance, calibration }) as WriteOptions;

/** What `write` is to be given. A scheme goes into the source's ONNX, or else GGUF, if that can hold it. Throws if the file could not be written. */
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
    const notices = choice.calibrated && !given.calibration ? [`${label}: ${WITHOUT_CALIBRATION}`] : [];
    recipe = { label, model, format: choice.format ?? (fits ? 'gguf' : 'safetensors'), choice, notices };
  } else {
    const scheme = canonicalScheme(await loadModelsEngine(), candidate);
    const formats: PlanFormat[] = contentsOf(source).onnx ? ['onnx', 'gguf'] : ['gguf'];
    const format = formats.find((each) => WRITERS[each].stores(scheme)) ?? 'safetensors';
    const model = format === 'gguf' || (given.calibration && format !== 'onnx') ? gguf : source;
    const assigned = await assign(model, scheme, { format });
    const notices = format === 'onnx' ? assigned.notices : fallbackNotices(scheme, assigned);
    if (formats[0] === 'onnx' && format !== 'onnx')
      notices.push(`ONNX cannot store ${scheme}, so its figures are for a ${WRITERS[format].title} file.`);
    recipe = { label: scheme, model, format, choice: scheme, notices };
  }
  checkImportanceNames(recipe, gguf, given.importance);
  await writtenBytes(recipe.model, recipe.choice, {
    format: recipe.format,
    ...steering(given),
    signal,
  });
  return recipe;
}

/** Safetensors keeps only the tensors, so the settings are those of the model that the file was made from. */
export async function withSettingsOf(model: Model, file: Model, label: string, signal: AbortSignal): Promise<Network> {
  const contents = { ...contentsOf(model), tensors: contentsOf(file).tensors };
  if (contents.gguf) return networkOf(contents, label);
  const { toGguf } = await import('../models/convert/to-gguf.js');
  return networkOf(await toGguf(contents, new Folder(contents, signal)), label);
}

/** If the file has no settings of its own: the original, as it was opened or as GGUF, whose tensors it has. */
export async function copiedModel(file: Model, { source, gguf }: Original, signal: AbortSignal) {
  const contents = contentsOf(file);
  const outlineOf = (model: Model) =>
    contentsOf(model)
      .tensors.filter(({ scaleOf, incidental }) => scaleOf === undefined && !incidental)
      .map(({ name, shape }) => `${name} ${shape}`)
      .sort()
      .join();
  if (contents.gguf) return undefined;
  if (outlineOf(file) === outlineOf(gguf)) return gguf;
  const isBare = outlineOf(file) === outlineOf(source) && !(await new Folder(contents, signal).has('config.json'));
  return isBare ? source : undefined;
}

/** Opens the bytes from a temporary file in Node, and else from a Blob, which a browser may keep on disk. */
async function openTemporary(
  bytes: ReadableStream<Uint8Array>,
  name: string,
  cleanUps: Job['cleanUps'],
): Promise<Model> {
  if (!inNode) return open(new File([await new Response(bytes).blob()], name));
  const { mkdtempSync, rmSync, promises } = await importBuiltin<typeof import('node:fs')>('fs');
  const parent = (await importBuiltin<typeof import('node:os')>('os')).tmpdir();
  try {
    const folder = mkdtempSync(`${parent}/quantscope-`);
    cleanUps.push(() => rmSync(folder, { recursive: true, force: true }));
    await promises.writeFile(`${folder}/${name}`, bytes as AsyncIterable<Uint8Array>);
    return await open(`${folder}/${name}`);
  } catch (cause) {
    if (cause instanceof QuantscopeError) throw cause;
    throw new QuantscopeError('IO', `Could not write a temporary file in ${parent}: ${(cause as Error).message}`, {
      cause,
    });
  }
}

/** Writes the recipe's file and opens it, until the job ends. */
export async function quantized(
  { label, model, format, choice, notices }: Recipe,
  { given, workers, signal, cleanUps }: Job,
  onFraction: (fraction: number) => void,
): Promise<{ file: Model; network: Network }> {
  const options = { format, ...steering(given), workers, signal };
  const bytes = write(model, choice, { ...options, onProgress: ({ fraction }) => onFraction(fraction) });
  const file = await openTemporary(bytes, `model.${format}`, cleanUps);
  cleanUps.push(() => file.close());
  return { file, network: { ...(await withSettingsOf(model, file, label, signal)), notices } };
}
