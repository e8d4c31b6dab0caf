// `convert`. What it needs is loaded when it is first called.
import { toChoice, toOptionsRecord } from '../../core/arguments.js';
import { QuantscopeError, toQuantscopeError } from '../../core/errors.js';
import { linkSignals, throwIfAborted, toSignal } from '../../core/signals.js';
import { unmergedAdapter } from '../readers/folder/names.js';
import { contentsOf } from '../tensors/contents.js';
import { createModel } from '../tensors/model.js';
import type { Model, OpenOptions } from '../types/model.js';
import { checkOneModel } from '../writers/gguf.js';
import { Folder } from './folder.js';

/**
 * A view of the model with llama.cpp's names, order of rows, settings and tokenizer, which `write` can save as GGUF. It
 * reads only the small files beside the weights, and closes with the model. Its `notices` are those of the conversion.
 */
export async function convert(model: Model, format: 'gguf', options?: OpenOptions): Promise<Model> {
  const source = contentsOf(model);
  toChoice(format, ['gguf'], 'format');
  const { signal, release } = linkSignals(toSignal(toOptionsRecord(options, ['signal']).signal), source.closed);
  try {
    throwIfAborted(signal);
    checkOneModel(source);
    if (source.adapter) throw new QuantscopeError('UNSUPPORTED', unmergedAdapter(source.adapter));
    const folder = new Folder(source, signal);
    const contents = source.gguf
      ? { ...source, notices: [] }
      : await (await import('./to-gguf.js')).toGguf(source, folder);
    throwIfAborted(signal);
    return createModel(contents, {
      beside: source.beside,
      closed: source.closed,
      files: [...new Set([...source.files, ...folder.used])],
    });
  } catch (error) {
    throw toQuantscopeError(error);
  } finally {
    release();
  }
}
