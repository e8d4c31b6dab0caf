// What a GGUF file says about its model: the name, the size and the licence.
import { sizeOf } from '../../core/arguments.js';
import { QuantscopeError } from '../../core/errors.js';
import { decodeText } from '../readers/encoding.js';
import type { OpenContents } from '../tensors/contents.js';
import type { StoredTensor } from '../tensors/tensor.js';
import type { Folder } from './folder.js';
import type { Setting } from './metadata.js';

/** The name of the model's folder or repository, where that is known. */
export function nameSettings({ files: [file] }: OpenContents): Setting[] {
  const address = file?.kind === 'path' ? file.path : file?.kind === 'url' ? new URL(file.url).pathname : '';
  const [, name] =
    /(?:--|[/\\])((?:(?!--)[^/\\])+)(?:[/\\](?:resolve|snapshots)[/\\][^/\\]+)[/\\][^/\\]+$/.exec(address) ??
    /([^/\\]+)[/\\][^/\\]+$/.exec(address) ??
    [];
  return name ? [['general.name', 'string', name]] : [];
}

/** The number of values, to at least two digits: 135M or 1.5B. */
export function sizeSetting(tensors: readonly StoredTensor[]): Setting {
  const count = tensors.reduce((sum, { shape }) => sum + sizeOf(shape), 0);
  const steps = [1e6, 1e9, 1e12].filter((unit) => count > unit).length;
  const scaled = count / 1000 ** (steps + 1);
  return ['general.size_label', 'string', `${scaled.toFixed(scaled < 9.5 ? 1 : 0)}${'KMBT'[steps]}`];
}

/** By the model card's key. */
const LICENCE = {
  license: 'general.license',
  license_name: 'general.license.name',
  license_link: 'general.license.link',
};

async function frontMatter(folder: Folder): Promise<string> {
  // A card that starts with HTML is taken for a failed download. Either way it has no front matter.
  const card = await folder.bytes('README.md').catch((error) => {
    if (!(error instanceof QuantscopeError && error.code === 'INVALID_FILE')) throw error;
  });
  const [first, ...lines] = (card ? decodeText(card) : '').trimStart().split(/\r\n?|\n/);
  const end = lines.findIndex((line) => line.trimEnd() === '---');
  return first?.trimEnd() === '---' && end > 0 ? lines.slice(0, end).join('\n') : '';
}

/** One line of YAML, bare or quoted without escapes. A whole parser would be many times the size of the converter. */
function scalarOf(yaml: string): string | undefined {
  const [, double, single] = /^(?:"([^"\\\n]*)"|'([^'\n]*)')(?:\s+#.*)?$/.exec(yaml) ?? [];
  const bare = /^[^-?:,[\]{}#&*!|>'"%@`].*$/.test(yaml) ? yaml.split(/[ \t]#/)[0]?.trimEnd() : undefined;
  return double ?? single ?? bare;
}

/** From the front matter of README.md. A notice names what is there in a form that is not read. */
export async function licenceSettings(folder: Folder): Promise<{ settings: Setting[]; notices: string[] }> {
  // An entry goes on over the lines that are indented or that start a list's item.
  const entries = (await frontMatter(folder)).split(/\n(?=[^\s-])/);
  const settings: Setting[] = [];
  const notices: string[] = [];
  for (const [name, key] of Object.entries(LICENCE)) {
    const entry = entries.find((each) => each.startsWith(`${name}:`)) ?? '';
    const yaml = entry.slice(name.length + 1).trim();
    if (/^(|~|null|""|'')$/.test(yaml)) continue;
    // The Hub writes a long link as a folded block, and some cards give a list of one.
    const value = scalarOf(yaml.replace(/^(>-?\n|- )\s*/, ''));
    if (value) settings.push([key, 'string', value]);
    else notices.push(`The ${name} in README.md is not one plain value, so the file has no ${key}.`);
  }
  return { settings, notices };
}
