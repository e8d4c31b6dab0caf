// Chat templates, from wherever Transformers has kept them.
import * as v from 'valibot';
import type { Folder } from '../folder.js';
import type { Setting } from '../metadata.js';
import { ChatTemplate, readChecked, type TokenizerConfig } from './files.js';

/** A server's folder cannot be listed, so these are asked for by name. llama.cpp itself uses only the first. */
const ADDITIONAL = ['tool_use', 'rag'];

async function readTemplates(folder: Folder, config: TokenizerConfig) {
  const templates: { name: string; template: string }[] = [];
  for (const name of ['default', ...ADDITIONAL]) {
    const text = await folder.text(
      name === 'default' ? 'chat_template.jinja' : `additional_chat_templates/${name}.jinja`,
    );
    // Line ends are read as Python reads them.
    if (text) templates.push({ name, template: text.replace(/\r\n?/g, '\n') });
  }
  if (templates.length > 0) return templates;
  const file = await readChecked(folder, 'chat_template.json', v.object({ chat_template: ChatTemplate }));
  const found = file?.chat_template ?? config.chat_template ?? [];
  return typeof found === 'string' ? [{ name: 'default', template: found }] : found;
}

export async function chatSettings(folder: Folder, config: TokenizerConfig): Promise<Setting[]> {
  const found = (await readTemplates(folder, config)).filter(({ name, template }) => name && template);
  const templates = new Map(found.map(({ name, template }) => [name.replace(/[^a-zA-Z\d]/gu, '_'), template]));
  const settings = [...templates].map(
    ([name, template]): Setting => [
      `tokenizer.chat_template${name === 'default' ? '' : `.${name}`}`,
      'string',
      template,
    ],
  );
  const others = [...templates.keys()].filter((name) => name !== 'default');
  return others.length > 0 ? [...settings, ['tokenizer.chat_templates', 'string', others]] : settings;
}
