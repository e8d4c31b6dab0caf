// What operators do with a constant input, and where a weight's uses are.
import type { Node, Use, UseKind, Value, Weight } from '../../tensors/onnx-graph.js';
import type { StoredTensor } from '../../tensors/tensor.js';

interface Role {
  kind?: UseKind;
  /** Whether the operator takes the weight with its inputs first. */
  inputsFirst?(node: Node): boolean;
  /** If the input is codes: the inputs that are their scale and their zero point. `after` is a Mul of the result. */
  scale?: number | 'after';
  zero?: number;
}

export const setting = (node: Node, name: string, usual: number): number => node.numbers.get(name)?.[0] ?? usual;

const PRODUCT: Role = { kind: 'product', inputsFirst: () => true };
const GEMM: Role = { kind: 'product', inputsFirst: (node) => setting(node, 'transB', 0) === 0 };
const CONVOLUTION: Role = { kind: 'convolution' };

/** By operator and input. */
const ROLES: Record<string, Role> = {
  'MatMul 1': PRODUCT,
  'Gemm 1': GEMM,
  'Gather 0': { kind: 'table' },
  'Conv 1': CONVOLUTION,
  'ConvTranspose 1': CONVOLUTION,
  'FusedConv 1': CONVOLUTION,
  'DequantizeLinear 0': { scale: 1, zero: 2 },
  'MatMulInteger 1': { ...PRODUCT, scale: 'after', zero: 3 },
  'ConvInteger 1': { ...CONVOLUTION, scale: 'after', zero: 3 },
  'MatMulIntegerToFloat 1': { ...PRODUCT, scale: 3, zero: 5 },
  'DynamicQuantizeMatMul 1': { ...PRODUCT, scale: 2, zero: 3 },
  'QLinearMatMul 3': { ...PRODUCT, scale: 4, zero: 5 },
  'QLinearConv 3': { ...CONVOLUTION, scale: 4, zero: 5 },
  'QGemm 3': { ...GEMM, scale: 4, zero: 5 },
  'QAttention 1': { scale: 4, zero: 7 },
  'QLinearAdd 0': { scale: 1, zero: 2 },
  'QLinearAdd 3': { scale: 4, zero: 5 },
  'QLinearMul 0': { scale: 1, zero: 2 },
  'QLinearMul 3': { scale: 4, zero: 5 },
  'DynamicQuantizeLSTM 1': { scale: 8, zero: 9 },
  'DynamicQuantizeLSTM 2': { scale: 10, zero: 11 },
  'MatMulNBits 1': { kind: 'product', scale: 2, zero: 3 },
  'MatMulBnb4 1': { kind: 'product', scale: 2 },
  'GatherBlockQuantized 0': { kind: 'table', scale: 2, zero: 3 },
};

export const roleOf = ({ node, input }: Pick<Use, 'node' | 'input'>): Role => ROLES[`${node.op} ${input}`] ?? {};

/** These leave a weight the same weight. A writer can do without the first two. */
const [RENAMING, CONVERTING] = [
  ['Identity', 'Transpose'],
  ['Cast', 'QuantizeLinear', 'DequantizeLinear'],
];

function passes({ op, numbers, outputs }: Node, rank: number): boolean {
  if (op === 'Transpose' && (rank !== 2 || (numbers.get('perm') ?? [1, 0]).join() !== '1,0')) return false;
  return outputs[0] !== undefined && (RENAMING.includes(op) || CONVERTING.includes(op));
}

function useOf(node: Node, input: number, rank: number, isTransposed: boolean): Use {
  const { kind, inputsFirst } = roleOf({ node, input });
  const fits = kind === 'convolution' ? rank > 2 : rank === 2 && (node.op !== 'Gather' || !setting(node, 'axis', 0));
  const isKnown = fits || node.op === 'MatMulNBits' || node.op === 'MatMulBnb4';
  return { node, input, kind: isKnown ? kind : undefined, turned: isTransposed !== (inputsFirst?.(node) ?? false) };
}

function obstacleTo({ dtype, shape }: StoredTensor, { uses, passed }: Weight, values: Value[]): string | undefined {
  const misfit = uses.find(({ kind }) => !kind);
  const other = passed.find(({ op }) => !RENAMING.includes(op));
  if (other) return `${other.op} reads them`;
  if (misfit) {
    const how =
      shape.length === 2 && misfit.node.op === 'Gather' ? ' along another axis' : ` with ${shape.length} axes`;
    return `${misfit.node.op} reads them${roleOf(misfit).kind ? how : ''}`;
  }
  if (dtype !== 'F32' && dtype !== 'F16') return `they are ${dtype}, not F32 or F16`;
  if (values.some(({ isOutput }) => isOutput)) return 'they are outputs of the graph';
  if (uses.length === 0) return 'no node reads them';
  if (uses.some(({ node }) => !node.outputs[0] || roleOf(uses[0] as Use).scale !== undefined))
    return 'their nodes are not valid';
  return uses.some(({ turned }) => turned !== uses[0]?.turned) ? 'they are used both ways round' : undefined;
}

/** Follows a constant to its uses. Each value has one producer, so the trail cannot close on itself. */
export function trace(value: Value, tensor: StoredTensor): Weight {
  const weight: Weight = { value, uses: [], passed: [] };
  const rank = tensor.shape.length;
  const reached: [Value, isTransposed: boolean][] = [[value, false]];
  for (const [{ readers }, isTransposed] of reached) {
    for (const { node, input } of readers) {
      if (input > 0 || !passes(node, rank)) weight.uses.push(useOf(node, input, rank, isTransposed));
      else {
        weight.passed.push(node);
        reached.push([node.outputs[0] as Value, isTransposed !== (node.op === 'Transpose')]);
      }
    }
  }
  const values = reached.map(([each]) => each);
  return { ...weight, obstacle: obstacleTo(tensor, weight, values) };
}

/** The constant behind a value, which may have been cast or renamed on the way. */
export function constantOf(value: Value | undefined, steps = 4): Value | undefined {
  if (!value || value.constant) return value;
  const { op, inputs } = value.producer ?? {};
  return steps > 0 && (op === 'Cast' || op === 'Identity') ? constantOf(inputs?.[0], steps - 1) : undefined;
}

/** Whether the node rounds values that are computed as the graph runs. */
export function roundsActivations(node: Node): boolean {
  if (node.op === 'QuantizeLinear') return !constantOf(node.inputs[0]);
  // ONNX Runtime's number for int8 arithmetic.
  if (node.op === 'MatMulNBits') return setting(node, 'accuracy_level', 0) === 4;
  return /^(DynamicQuantize|QLinear|QAttention$|QGemm$)/.test(node.op);
}
