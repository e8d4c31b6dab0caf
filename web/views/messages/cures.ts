// The words of the lessons on cures. Each `finding` states live figures, and must be true wherever its control stands.
import { defineMessages } from './language.js';

/** A trial's figures, as text. */
export interface LayerFigures {
  weights: string;
  outputs: string;
  fromWeights: string;
  fromInputs: string;
  inputPeak: string;
  weightPeak: string;
}

const en = {
  layer: {
    channel: 'Input channel',
    inputs: 'Inputs',
    weights: 'Weights',
    outputs: 'Outputs',
    weightError: 'Weight error',
    rounded: { inputs: 'Only inputs rounded', weights: 'Only weights rounded', both: 'Both rounded' },
    error: 'Error',
    outputError: 'Error of the outputs',
    curveNote: 'An error is the RMSE, as a share of the exact values’ size. Dots mark the slider.',
    curve: (label: string, now: string, least: string, at: string) =>
      `${label}: ${now} now, and least at ${at}, with ${least}.`,
  },
  importance: {
    title: 'Weight error is not output error',
    idea: 'A layer multiplies each column of its weights by one input channel. A few channels are loud: their values are far larger than the rest, and magnify their columns’ errors. So it pays to choose scales that suit those columns, at the cost of all others. That is what an importance matrix does.',
    control: 'Priority for loud channels',
    chart: 'Where q4_0 puts its error',
    note: 'Three channels are 20 times as loud. Dashes: the error with no priority.',
    description: (least: string, most: string, peak: string) =>
      `The largest input is ${peak}. The weights’ error runs from ${least} to ${most} between columns.`,
    curves: 'Worse weights, better outputs',
    none: (now: LayerFigures) =>
      `When all columns count alike, the weights are off by ${now.weights}, and the outputs by ${now.outputs}.`,
    finding: (now: LayerFigures, plain: LayerFigures) =>
      `The weights are off by ${now.weights}, against ${plain.weights} with no priority. The outputs are off by ${now.outputs}, against ${plain.outputs}.`,
  },
  smoothing: {
    title: 'Move the outliers: SmoothQuant, AWQ',
    idea: 'When a layer’s inputs (activations) are quantized too, a few loud channels set the scale, and the quiet ones get few levels. Divide each channel by a factor and multiply its weights by the same: the exact outputs stay as they were. Go too far, and the weights have the outliers instead. AWQ scales in this way to protect 4-bit weights alone.',
    control: 'Share moved to the weights, α',
    chart: 'The largest value of each channel',
    note: 'The tallest bar sets the int8 scale, so short bars get few levels.',
    description: (now: LayerFigures) =>
      `The largest input is ${now.inputPeak}, and the largest weight is ${now.weightPeak}.`,
    curves: 'The best split lies in between',
    none: (now: LayerFigures) =>
      `With nothing moved, int8 puts the outputs off by ${now.outputs}. Rounding only the inputs gives ${now.fromInputs}, and only the weights ${now.fromWeights}.`,
    finding: (now: LayerFigures, plain: LayerFigures) =>
      `int8 puts the outputs off by ${now.outputs}, against ${plain.outputs} with nothing moved. Rounding only the inputs gives ${now.fromInputs}, and only the weights ${now.fromWeights}.`,
  },
  rotation: {
    title: 'Rotate outliers away: Hadamard',
    idea: 'A Hadamard rotation replaces a group of channels with their sums and differences, so a loud channel is spread thinly over its whole group. Rotate the weights in the same way, and the exact outputs stay as they were. Unlike smoothing, it needs no sample, and gives the weights no outliers.',
    control: 'Channels mixed together',
    chart: 'The largest input of each channel',
    note: 'Three channels are 10 times as loud. Grey: before the rotation.',
    description: (now: LayerFigures, plain: LayerFigures) =>
      `The largest input is ${now.inputPeak}, and was ${plain.inputPeak} before the rotation.`,
    curves: 'Wider mixing, smaller error',
    none: (now: LayerFigures) =>
      `With no rotation, the largest input is ${now.inputPeak}. With inputs and weights in int4, the outputs are off by ${now.outputs}.`,
    finding: (now: LayerFigures, plain: LayerFigures) =>
      `The largest input is ${now.inputPeak}, against ${plain.inputPeak} with no rotation. With inputs and weights in int4, the outputs are off by ${now.outputs}, against ${plain.outputs}.`,
  },
  feedback: {
    title: 'Let errors cancel: GPTQ',
    idea: 'Round the weights one column at a time. When one is rounded up, lower the remaining ones a little, so that the output stays right. This error feedback works only as far as the input channels rise and fall together. GPTQ measures that on a sample of inputs.',
    control: 'Correlation of the channels',
    chart: 'The error as columns are rounded',
    note: 'Errors that nothing cancels keep piling up.',
    x: 'Columns rounded so far',
    nearest: 'Nearest level',
    fedBack: 'With feedback',
    description: (now: LayerFigures, plain: LayerFigures) =>
      `The outputs’ error ends at ${plain.outputs} with the nearest levels, and at ${now.outputs} with feedback.`,
    curves: 'The more alike, the more cancels',
    finding: (now: LayerFigures, plain: LayerFigures) =>
      `With feedback, int4 puts the outputs off by ${now.outputs}, against ${plain.outputs} with the nearest levels. The weights are no closer: ${now.weights} against ${plain.weights}.`,
  },
};

export const cureMessages = defineMessages(en, {
  layer: {
    channel: '输入通道',
    inputs: '输入',
    weights: '权重',
    outputs: '输出',
    weightError: '权重误差',
    rounded: { inputs: '只舍入输入', weights: '只舍入权重', both: '两者都舍入' },
    error: '误差',
    outputError: '输出误差',
    curveNote: '误差指 RMSE 占精确值大小的比例。圆点对应滑块的位置。',
    curve: (label, now, least, at) => `${label}：当前为 ${now}，在 ${at} 处最小，为 ${least}。`,
  },
  importance: {
    title: '权重误差不等于输出误差',
    idea: '在一层中，权重的每一列都与一个输入通道相乘。少数通道的数值远大于其余通道，会放大对应列的误差。因此，宁可牺牲其他列，也值得选用适合这几列的缩放因子。重要性矩阵做的正是这件事。',
    control: '大数值通道的优先程度',
    chart: 'q4_0 把误差放在哪里',
    note: '有三个通道是其余的 20 倍。短横线为不分优先时的误差。',
    description: (least, most, peak) => `最大输入为 ${peak}。各列的权重误差在 ${least} 到 ${most} 之间。`,
    curves: '权重更差，输出更好',
    none: (now) => `各列同等对待时，权重误差为 ${now.weights}，输出误差为 ${now.outputs}。`,
    finding: (now, plain) =>
      `权重误差为 ${now.weights}，不分优先时为 ${plain.weights}。输出误差为 ${now.outputs}，不分优先时为 ${plain.outputs}。`,
  },
  smoothing: {
    title: '转移离群值：SmoothQuant、AWQ',
    idea: '一层的输入（激活值）也被量化时，少数大数值通道决定了缩放因子，其余通道只分到很少的量化级。把每个通道除以一个系数，再把它的权重乘以同一系数，精确输出保持不变。但移得太多，离群值就到了权重里。AWQ 用同样的缩放来单独保护 4 位权重。',
    control: '移给权重的比例 α',
    chart: '各通道的最大值',
    note: '最高的柱决定 int8 的缩放因子，矮柱只分到很少的量化级。',
    description: (now) => `最大输入为 ${now.inputPeak}，最大权重为 ${now.weightPeak}。`,
    curves: '最佳分配在两端之间',
    none: (now) =>
      `不迁移时，int8 的输出误差为 ${now.outputs}。只舍入输入为 ${now.fromInputs}，只舍入权重为 ${now.fromWeights}。`,
    finding: (now, plain) =>
      `int8 的输出误差为 ${now.outputs}，不迁移时为 ${plain.outputs}。只舍入输入为 ${now.fromInputs}，只舍入权重为 ${now.fromWeights}。`,
  },
  rotation: {
    title: '用旋转摊平离群值：Hadamard',
    idea: 'Hadamard 旋转把一组通道换成它们的和与差，大数值通道于是被摊薄到整组之中。对权重做同样的旋转，精确输出保持不变。与平滑不同，它不需要样本，也不会给权重带来离群值。',
    control: '混合在一起的通道数',
    chart: '各通道的最大输入',
    note: '有三个通道是其余的 10 倍。灰色为旋转之前。',
    description: (now, plain) => `最大输入为 ${now.inputPeak}，旋转之前为 ${plain.inputPeak}。`,
    curves: '混合越广，误差越小',
    none: (now) => `不旋转时，最大输入为 ${now.inputPeak}。输入和权重都用 int4 时，输出误差为 ${now.outputs}。`,
    finding: (now, plain) =>
      `最大输入为 ${now.inputPeak}，不旋转时为 ${plain.inputPeak}。输入和权重都用 int4 时，输出误差为 ${now.outputs}，不旋转时为 ${plain.outputs}。`,
  },
  feedback: {
    title: '让误差相互抵消：GPTQ',
    idea: '逐列舍入权重。某个权重被向上舍入后，就把尚未舍入的权重略微调低，使输出保持正确。只有各输入通道同涨同落，这种误差反馈才有效，GPTQ 从一批输入样本中测出这一点。',
    control: '通道之间的相关性',
    chart: '误差随逐列舍入的变化',
    note: '得不到抵消的误差会不断累积。',
    x: '已舍入的列数',
    nearest: '就近舍入',
    fedBack: '误差反馈',
    description: (now, plain) => `就近舍入时输出误差最终为 ${plain.outputs}，使用误差反馈时为 ${now.outputs}。`,
    curves: '通道越相似，抵消越多',
    finding: (now, plain) =>
      `使用误差反馈时，int4 的输出误差为 ${now.outputs}，就近舍入时为 ${plain.outputs}。权重并没有更准：误差为 ${now.weights}，就近舍入时为 ${plain.weights}。`,
  },
});
