// The code blocks of the README and the docs.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../scripts/setup/process.mjs';

export const PAGES = ['README.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)].filter(
  (page) => page.endsWith('.md') && existsSync(join(root, page)),
);

/** `words` follow the language on the fence. A block with `title="PATH"` is a file of the recipe under `heading`. */
export function blocksOf(page) {
  const text = readFileSync(join(root, page), 'utf8');
  const blocks = [];
  let heading;
  for (const match of text.matchAll(/^#+ (.+)$|^( *)(`{3,})(\w*)(.*)\n([\s\S]*?)^\2\3$/gm)) {
    const [, title, , , language, words, code] = match;
    heading = title ?? heading;
    if (title) continue;
    const line = text.slice(0, match.index).split('\n').length;
    blocks.push({ heading, line, language, code, words: words.split(' '), file: /title="(.+)"/.exec(words)?.[1] });
  }
  return blocks;
}

/** The site generators whose recipes slow/sites.spec.js builds. */
export const RECIPES = ['VitePress', 'Docusaurus', 'MkDocs'];

export const recipeOf = (name) => blocksOf('docs/embedding.md').filter(({ heading }) => heading === name);
