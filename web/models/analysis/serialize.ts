// An analysis as text, in pieces, since that of a large model is longer than a string can be.
import { isRecord } from '../../core/arguments.js';
import { wrongArgument } from '../../core/errors.js';
import type { Analysis } from '../types/analysis.js';
import { csvLines } from './csv.js';
import { parseAnalysis } from './json.js';

const PIECE_CHARS = 2 ** 16;

function* jsonParts(analysis: Analysis): Generator<string> {
  let before = '{';
  for (const [key, value] of Object.entries(analysis)) {
    if (value === undefined) continue;
    yield `${before}${JSON.stringify(key)}:`;
    before = ',';
    if (key === 'tensors') {
      yield '[';
      for (const [i, tensor] of analysis.tensors.entries()) yield `${i > 0 ? ',' : ''}${JSON.stringify(tensor)}`;
      yield ']';
    } else yield JSON.stringify(value);
  }
  yield '}';
}

function* inPieces(parts: Iterable<string>): Generator<string> {
  let piece = '';
  for (const part of parts) {
    piece += part;
    if (piece.length < PIECE_CHARS) continue;
    yield piece;
    piece = '';
  }
  if (piece) yield piece;
}

/** The text of `JSON.stringify` or of `analysisToCsv`, in pieces that can be read once. CSV is cut between rows. */
export function serializeAnalysis(analysis: Analysis, format: 'json' | 'csv' = 'json'): Iterable<string> {
  if (!isRecord(analysis) || !Array.isArray(analysis.tensors)) {
    throw wrongArgument('analysis', 'what analyze or parseAnalysis gives', analysis);
  }
  if (format !== 'json' && format !== 'csv') throw wrongArgument('format', '"json" or "csv"', format);
  return inPieces(format === 'json' ? jsonParts(analysis) : csvLines(parseAnalysis(analysis)));
}
