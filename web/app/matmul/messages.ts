// The Matmul view's words.
import { defineMessages } from '../../views/messages/language.js';

const column = (label: string, meaning: string) => [label, meaning] as const;

const en = {
  lead: 'Activations times the transpose of',
  again: 'Measure again',
  cut: (used: string, all: string) => `This tensor is large, so the first ${used} of its ${all} rows are used.`,
  facts: {
    activations: 'Activations (m × k)',
    weights: 'Weights (n × k)',
    output: 'Output (m × n)',
    path: 'Kernel path',
    fill: 'Fill of a 128 × 128 unit',
  },
  paths: { relaxed: 'Relaxed SIMD', simd: 'SIMD', scalar: 'Scalar' },
  form: {
    title: 'Activations',
    note: 'Made-up inputs. The weights and the schemes are those of the Tensor tab.',
    batch: 'Rows (m)',
    spikes: 'Outlier columns',
    spikeSize: 'Outlier size',
    choose: 'Choose other weights',
  },
  table: {
    title: 'Error and speed against f32',
    note: 'Timed just now, on one thread of this device. Errors are those of the output.',
    weights: 'Weights',
    reference: 'f32, the reference',
    integer: 'integer',
    decoded: 'f32',
    columns: {
      bytes: column('Memory', 'What the weights take, packed for multiplying.'),
      sqnrDb: column('SQNR', 'The f32 output’s power over the error’s. Higher is better.'),
      rmse: column('RMSE', 'The root of the mean squared difference from the f32 output.'),
      maxError: column('Max error', 'The largest difference from the f32 output.'),
      milliseconds: column(
        'Time',
        'One product, in the fastest of several samples. Packing the weights is not counted.',
      ),
      gops: column('GOP/s', 'Billions of operations a second, counting 2·m·n·k for a product.'),
      speedUp: column('Speed', 'Against quantscope’s own f32 product: SIMD dot products, not a tuned f32 library.'),
      kernel: column(
        'Kernel',
        'An integer kernel also rounds the activations, and multiplies the codes. With f32, each row of weights is decoded first.',
      ),
    },
  },
  channels: {
    title: 'Error by output channel',
    note: 'Each row of weights makes one channel. A point is the worst of its neighbours.',
    x: 'Output channel',
    description: (scheme: string, rmse: string, channel: string) =>
      `${scheme}: the largest RMSE, ${rmse}, is near channel ${channel}.`,
    exact: (scheme: string) => `${scheme}: no error.`,
    tooltip: (scheme: string, channel: string, rmse: string) => `${scheme}: ${rmse} near channel ${channel}`,
  },
  fill: {
    title: 'Filling a 128 × 128 matrix unit',
    note: (real: string, whole: string, fill: string) =>
      `A TPU rounds each side up to 128: ${real} takes the work of ${whole}, so ${fill} is useful.`,
    x: 'Rows of activations (m)',
    y: 'Useful work',
    description: (m: string, fill: string, best: string) =>
      `With m = ${m}, ${fill} of the unit’s work is useful. At any multiple of 128 it is ${best}.`,
  },
};

export const matmulMessages = defineMessages(en, {
  lead: '激活值乘以下列权重的转置',
  again: '重新测量',
  cut: (used, all) => `该张量较大，只使用了 ${all} 行中的前 ${used} 行。`,
  facts: {
    activations: '激活值（m × k）',
    weights: '权重（n × k）',
    output: '输出（m × n）',
    path: '内核路径',
    fill: '128 × 128 单元的利用率',
  },
  paths: { relaxed: 'Relaxed SIMD', simd: 'SIMD', scalar: '标量' },
  form: {
    title: '激活值',
    note: '随机生成的输入。权重和方案与“张量”页相同。',
    batch: '行数（m）',
    spikes: '离群列数',
    spikeSize: '离群值大小',
    choose: '选择其他权重',
  },
  table: {
    title: '相对于 f32 的误差与速度',
    note: '刚刚在本机单线程上测得。误差指输出的误差。',
    weights: '权重',
    reference: 'f32（基准）',
    integer: '整数',
    decoded: 'f32',
    columns: {
      bytes: column('内存', '权重为乘法打包后占用的内存。'),
      sqnrDb: column('SQNR', 'f32 输出的功率与误差功率之比，越高越好。'),
      rmse: column('RMSE', '与 f32 输出之差的均方根。'),
      maxError: column('最大误差', '与 f32 输出的最大差值。'),
      milliseconds: column('耗时', '一次乘法的时间，取多次采样中最快的一次，不含打包权重。'),
      gops: column('GOP/s', '每秒十亿次运算，一次乘法按 2·m·n·k 次计。'),
      speedUp: column('加速比', '相对于 quantscope 自己的 f32 乘法：它使用 SIMD 点积，并非深度优化的 f32 库。'),
      kernel: column('内核', '整数内核还会对激活值取整，并直接对编码相乘；f32 内核则先解码每一行权重。'),
    },
  },
  channels: {
    title: '各输出通道的误差',
    note: '每行权重对应一个通道。每个点取相邻通道中最差的一个。',
    x: '输出通道',
    description: (scheme, rmse, channel) => `${scheme}：最大 RMSE 为 ${rmse}，位于通道 ${channel} 附近。`,
    exact: (scheme) => `${scheme}：没有误差。`,
    tooltip: (scheme, channel, rmse) => `${scheme}：通道 ${channel} 附近为 ${rmse}`,
  },
  fill: {
    title: '128 × 128 矩阵单元的利用率',
    note: (real, whole, fill) =>
      `TPU 会把每一维向上补齐到 128 的倍数：${real} 要按 ${whole} 计算，有效部分占 ${fill}。`,
    x: '激活值行数（m）',
    y: '有效计算',
    description: (m, fill, best) => `m = ${m} 时，单元的有效计算占 ${fill}；m 为 128 的倍数时为 ${best}。`,
  },
});
