// The name that a weight had in PyTorch. Exporters lose it when they transpose the weight, or fold a norm into it.
import type { Node, Weight } from '../../tensors/onnx-graph.js';

/** What quantizers add to the name of a weight's codes. */
const CODES_SUFFIX = /_(quantized|Q[248](G\d+)?|Bnb4)$/;

export const isParameterName = (name: string): boolean => /(^|\.)(weight|bias|gamma|beta)$/.test(name);

/** `/layer1/layer1.0/conv1/Conv` gives `layer1.0.conv1`: an item of a list repeats the list's name. */
function moduleInPath({ name }: Node): string | undefined {
  const steps = name.startsWith('/') ? name.split('/').slice(1, -1) : [];
  return steps.filter((step, at) => !steps[at + 1]?.startsWith(`${step}.`)).join('.') || undefined;
}

/** A bias keeps its name, and is the node's own or is added next. */
function moduleOfBias(node: Node): string | undefined {
  const adds = node.outputs[0]?.readers.flatMap((reader) => (reader.node.op === 'Add' ? reader.node : [])) ?? [];
  const inputs = [node, ...adds.slice(0, 1)].flatMap((each) => each.inputs);
  return inputs.find((input) => input?.constant && input.name.endsWith('.bias'))?.name.slice(0, -'.bias'.length);
}

/** From the best. The last is the stored name. */
export function namesFor({ value, uses }: Weight, isDecoded: boolean): string[] {
  const stored = isDecoded ? value.name.replace(CODES_SUFFIX, '') : value.name;
  const node = uses.find(({ kind }) => kind)?.node;
  const module = node && !isParameterName(stored) && (node.module || moduleInPath(node) || moduleOfBias(node));
  // Sentence Transformers wraps the model, and ONNX Runtime's model builder names a weight after its node.
  const plain = (name: string) => name.replace(/^0\.auto_model\./, '').replace(/\.MatMul\.weight$/, '.weight');
  return [...(module ? [plain(`${module}.weight`)] : []), plain(stored), value.name];
}
