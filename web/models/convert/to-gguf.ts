// A model as Transformers saves it, seen as a GGUF model.
import type { Config } from '../architectures/architecture.js';
import { damaged } from '../limits.js';
import { constant } from '../tensors/compose.js';
import type { Contents, OpenContents } from '../tensors/contents.js';
import type { StoredTensor } from '../tensors/tensor.js';
import { licenceSettings, nameSettings, sizeSetting } from './card.js';
import { ConversionError, type Folder, missingFile, NO_POOLING } from './folder.js';
import { type Placed, takeInventory } from './inventory.js';
import { type Setting, toEntry } from './metadata.js';
import { samplingSettings } from './sampling.js';
import { pipelineNotices, poolingType, readPipeline } from './sentence-transformers.js';
import { architectureOf, type Convertible, completeConfig, modelSettings } from './settings.js';
import { convertTensor } from './tensors.js';
import { tokenizerSettings } from './tokenizer/index.js';

const ALIGNMENT = 32;

function refuseAdapter({ tensors }: Contents): void {
  if (!tensors.some(({ name }) => /(^|\.)lora_(embedding_)?[ab](\.|$)/i.test(name))) return;
  throw new ConversionError(
    'UNSUPPORTED',
    'it is a LoRA adapter, not a whole model',
    "This is a LoRA adapter, not a whole model. Merge it into its base model first, with PEFT's merge_and_unload() " +
      'and save_pretrained(), and convert that folder',
  );
}

const sharesBytes = ({ data: a }: StoredTensor, { data: b }: StoredTensor) =>
  a.location === b.location && a.offset === b.offset;

const hasOwnHead = ([embedding, ...others]: Placed[]) =>
  others.some(({ tensor, slot }) => slot.role === 'output' && !sharesBytes(tensor, (embedding as Placed).tensor));

const STORED_HEAD =
  'config.json ties the head to the token embedding, but the model also stores a head. The file keeps both, and ' +
  'llama.cpp uses the stored head, as Transformers 5 does. If the two differ, Transformers 4 gives other results.';

/** llama.cpp uses the token embedding where there is no head, so a tied one is left out if the architecture allows. */
function withHead(placed: Placed[], { conversion, encoder }: Convertible, config: Config, isPooled: boolean): Placed[] {
  const [embedding, head] = [placed[0] as Placed, placed.find(({ slot }) => slot.role === 'output')];
  if (head) return conversion.needsHead || !sharesBytes(head.tensor, embedding.tensor) ? placed : placed.slice(0, -1);
  if (config.tie_word_embeddings !== true && !encoder && !isPooled) {
    throw damaged(
      'The model',
      'it has no output head, and config.json does not tie one to the token embedding. Save it as a ForCausalLM model',
    );
  }
  return conversion.needsHead ? [...placed, { ...embedding, slot: { role: 'output', part: 'weight' } }] : placed;
}

export async function toGguf(source: OpenContents, folder: Folder): Promise<Contents> {
  refuseAdapter(source);
  const file = await folder.record('config.json');
  if (!file) throw missingFile('config.json');
  const architecture = architectureOf(file);
  const [name] = architecture.ggufNames as [string];
  const config = completeConfig(file, architecture.conversion);
  const { settings, frequencies, notices } = modelSettings(config, architecture.conversion);
  const pipeline = await readPipeline(folder);
  const pooling = pipeline && poolingType(pipeline);
  if (pooling !== undefined) settings.push(['pooling_type', 'u32', pooling]);
  else if (architecture.encoder) notices.push(NO_POOLING);

  const setting = (key: string) => settings.find(([other]) => other === key)?.[2];
  const inventory = takeInventory(source.tensors, architecture, setting);
  const placed = withHead(inventory.placed, architecture, config, pooling !== undefined);
  if (config.tie_word_embeddings === true && hasOwnHead(placed)) notices.push(STORED_HEAD);
  const rows = placed[0]?.tensor.shape[0] ?? 0;
  const generation = (await folder.record('generation_config.json')) ?? {};
  const tokenizer = await tokenizerSettings(folder, { architecture: name, config, generation, rows });
  if (pipeline) {
    const [context, width] = [Number(setting('context_length')), Number(setting('embedding_length'))];
    const lowercases = tokenizer.settings.some(
      ([key, , value]) => key === 'tokenizer.ggml.normalizer.lowercase' && value,
    );
    notices.push(...pipelineNotices(pipeline, { context, width, lowercases }));
  }
  const tensors = placed.map(({ tensor, slot }) => convertTensor(tensor, slot, architecture, setting));
  if (frequencies) tensors.unshift({ ...constant(...frequencies), name: 'rope_freqs.weight' });

  const licence = await licenceSettings(folder);
  const all: Setting[] = [
    ['general.architecture', 'string', name],
    ['general.type', 'string', 'model'],
    ...nameSettings(source),
    sizeSetting(tensors),
    ...licence.settings,
    ...samplingSettings(generation),
    // The weights know better than the config, which is not always changed when tokens are added.
    ...settings.map(([key, type, value]) => [`${name}.${key}`, type, key === 'vocab_size' ? rows : value] as Setting),
    ...tokenizer.settings,
  ];
  const entries = all.map(toEntry);
  return {
    tensors,
    metadata: new Map(entries.map(({ key, value }) => [key, value])),
    notices: [...notices, ...inventory.notices, ...tokenizer.notices, ...licence.notices],
    gguf: { version: 3, alignment: ALIGNMENT, entries, converted: true },
  };
}
