// The tensor and the schemes in a link, which the Tensor and Matmul tabs share.
import { INITIAL_TENSOR, type TensorState } from '../../views/tensor/state.js';
import { readSource, writeSource } from './data-source.js';
import type { LinkReader, LinkValues } from './parameters.js';

type SharedTensor = Pick<TensorState, 'source' | 'schemes'>;

export const readSharedTensor = (link: LinkReader): SharedTensor => ({
  source: readSource(link),
  // A scheme that cannot be parsed stays in the list, where its row says what is wrong with it.
  schemes: link.parsed('schemes', INITIAL_TENSOR.schemes, (text) => [...new Set(text.match(/\S+/g))]),
});

export const writeSharedTensor = ({ source, schemes }: SharedTensor): LinkValues => ({
  ...writeSource(source),
  schemes: schemes.join(' '),
});
