// Parses JSON that is longer than a string can be. JSON.parse still reads every character, so it is just as strict.

/** Lists and objects inside this many others, such as an analysis's tensors, are parsed one at a time. */
const DEPTH = 2;

/** `where` takes the place of the engine's own position, which would count from the start of the part. */
function parsePart(text: string, where: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new SyntaxError(`${(error as Error).message.replace(/( in JSON)? at position.*/s, '')}${where}`);
  }
}

function restore(outline: unknown, parts: readonly unknown[], depth: number): unknown {
  if (typeof outline !== 'object' || outline === null) return outline;
  if (depth === DEPTH) return parts[(outline as [number])[0]];
  if (Array.isArray(outline)) return outline.map((item) => restore(item, parts, depth + 1));
  return Object.fromEntries(Object.entries(outline).map(([key, item]) => [key, restore(item, parts, depth + 1)]));
}

/** The text may be cut anywhere. */
export function parseLongJson(pieces: Iterable<string>): unknown {
  const parts: unknown[] = [];
  /** The text with `[N]` in the place of part N. */
  let outline = '';
  let pending = '';
  let [depth, quoted, escaped, passed] = [0, false, false, 0];
  for (const piece of pieces) {
    let from = 0;
    for (let i = 0; i < piece.length; i++) {
      const char = piece[i];
      if (escaped) escaped = false;
      else if (char === '"') quoted = !quoted;
      else if (quoted) escaped = char === '\\';
      else if ((char === '{' || char === '[') && depth++ === DEPTH) {
        // Trimmed, so that the outline holds no slice that keeps the whole piece in memory.
        outline += `${(pending + piece.slice(from, i)).trim()}[${parts.length}]`;
        [pending, from] = ['', i];
      } else if ((char === '}' || char === ']') && --depth === DEPTH) {
        const part = pending + piece.slice(from, i + 1);
        parts.push(parsePart(part, `, in the value that starts at character ${passed + i + 2 - part.length}`));
        [pending, from] = ['', i + 1];
      }
    }
    pending += piece.slice(from);
    passed += piece.length;
  }
  if (depth > 0) throw new SyntaxError('it is cut short');
  return restore(parsePart((outline + pending).trim(), ''), parts, 0);
}
