// The lessons' words. Each `finding` states live figures, and must be true wherever its control stands.
import { defineMessages } from './language.js';

/** A scheme's figures, as text. */
export interface Figures {
  scheme: string;
  rmse: string;
  used: string;
  levels: string;
  bits: string;
  clipped: string;
  padding: string;
}

const en = {
  contents: 'Lessons',
  more: 'Seven more ideas, one control each',
  cures: 'Four cures',
  curesIntro:
    'What matters in a model is what its layers put out. Each of these lessons quantizes a made-up layer of 64 × 64 weights, runs 256 tokens through it, and compares the outputs with the exact ones.',
  outlier: {
    title: 'Two outliers can ruin INT4',
    idea: 'Quantizing rounds every value to one of a few evenly spaced levels. The levels must reach the largest value, so an outlier stretches them and leaves few for the rest. Drag the slider and watch.',
    control: 'Outlier size',
    planted: (size: string, first: string, second: string) =>
      `Of 60 values with σ = 0.3, two are set to ${size} × 0.5 = ${first} and ${size} × 0.4 = ${second}.`,
    untouched: 'At 0×, all 60 values are left as they were drawn, with σ = 0.3.',
    mild: (now: Figures, without: string, peak: string) =>
      `${now.scheme} uses ${now.used} of its ${now.levels} levels. Its RMSE is ${now.rmse}, against ${without} at 0×. The two are not outliers yet: they are nearer to zero than the ${peak} that they replace.`,
    finding: (now: Figures, without: string, ratio: string) =>
      `${now.scheme} uses ${now.used} of its ${now.levels} levels. Its RMSE is ${now.rmse}, which is ${ratio}× the ${without} that it has with no outliers.`,
    none: (now: Figures) =>
      `With no outliers, ${now.scheme} uses ${now.used} of its ${now.levels} levels, and its RMSE is ${now.rmse}.`,
  },
  symmetry: {
    title: 'Symmetric or affine',
    idea: 'A symmetric grid is centred on zero, so data of one sign, such as activations after a ReLU, wastes half of it. An affine grid adds a zero point and slides to where the data is.',
    control: 'Shift of the data',
    finding: (symmetric: Figures, affine: Figures) =>
      `Symmetric int4 uses ${symmetric.used} of ${symmetric.levels} levels, for an RMSE of ${symmetric.rmse}. Affine uint4 uses ${affine.used} of ${affine.levels}, for ${affine.rmse}.`,
  },
  granularity: {
    title: 'Per tensor, per channel, per block',
    idea: 'An outlier spoils every value that shares its scale. Give each row, or each block of 32, a scale of its own, and the damage stays local. The extra scales cost bits.',
    control: 'One scale for each',
    choices: ['Tensor', 'Channel', 'Block'],
    finding: (now: Figures, share: string) =>
      `${now.scheme} takes ${now.bits} bits per value. Its RMSE is ${now.rmse}, which is ${share} of the error with one scale.`,
  },
  clipping: {
    title: 'Clipping or rounding',
    idea: 'A narrower range has finer steps, so most values round better, while the few outside it are clipped and err a lot. The best range lies in between; fit=mse searches for it.',
    control: 'Range covered',
    labels: ['int4, whole range', 'int4, narrowed'],
    finding: (now: Figures, whole: Figures, count: string) =>
      `${now.clipped} of ${count} values are clipped. The RMSE is ${now.rmse}, against ${whole.rmse} with the whole range.`,
  },
  grids: {
    title: 'Integer or float grids',
    idea: 'Integer levels are evenly spaced. Float levels crowd near zero and thin out further away. Which is better depends on where the values are.',
    control: 'Shape of the data',
    choices: ['Flat', 'Bell', 'Heavy tails'],
    finding: (integer: Figures, float: Figures, winner: string) =>
      `In the same 4 bits, int4 has an RMSE of ${integer.rmse} and fp4_e2m1 has ${float.rmse}, so ${winner} suits this data better.`,
  },
  adaptive: {
    title: 'Adaptive widths',
    idea: 'Fix the error that you can bear instead of the bits. Each block takes the fewest bits that keep all its errors within the tolerance, so calm blocks come cheap.',
    control: 'Tolerance',
    finding: (now: Figures, narrowest: number, widest: number, maxError: string) =>
      `Blocks take ${narrowest} to ${widest} bits, or ${now.bits} per value with their scales. The largest error is ${maxError}.`,
  },
  calibration: {
    title: 'Calibration on a sample',
    idea: 'Activations are not known in advance, so their range is measured on a sample and then fixed. A small sample misses the tails, and later values get clipped.',
    control: 'Values in the sample',
    finding: (now: Figures, own: Figures, count: string) =>
      `With the sample’s range, uint8 clips ${now.clipped} of ${count} values, for an RMSE of ${now.rmse}. With the true range it would be ${own.rmse}.`,
  },
  tiles: {
    title: 'Tile padding',
    idea: 'Accelerators store a matrix in whole tiles: 8 × 128 on a TPU. One column past a tile’s edge costs a whole new column of tiles.',
    control: 'Columns',
    finding: (now: Figures) =>
      `${now.padding} of the stored codes are padding, so int8 takes ${now.bits} bits per value.`,
    chart: (rows: number, columns: number) => `${rows} × ${columns} in tiles of 8 × 128`,
    note: (used: number, width: number) =>
      `Coloured: values. Grey: padding. The last tiles use ${used} of their ${width} columns.`,
    description: (rows: number, columns: number, tiles: number, padding: string) =>
      `A matrix of ${rows} × ${columns} takes ${tiles} tiles, and ${padding} of them is padding.`,
  },
};

export const learnMessages = defineMessages(en, {
  contents: '课程',
  more: '另外七个要点，各用一个控件',
  cures: '四种对策',
  curesIntro:
    '对模型而言，要紧的是各层的输出。下面每一课都量化一个虚构的层（64 × 64 个权重），让 256 个词元通过它，再把输出与精确结果相比。',
  outlier: {
    title: '两个离群值就能毁掉 INT4',
    idea: '量化把每个值舍入到少数几个等距的量化级上。量化级必须覆盖最大的值，所以一个离群值就会把它们拉开，留给其余数值的所剩无几。拖动滑块看看。',
    control: '离群值大小',
    planted: (size, first, second) =>
      `60 个值（σ = 0.3）中，有两个被设为 ${size} × 0.5 = ${first} 和 ${size} × 0.4 = ${second}。`,
    untouched: '为 0 时，60 个值（σ = 0.3）全部保持原样。',
    mild: (now, without, peak) =>
      `${now.scheme} 用到了 ${now.levels} 个量化级中的 ${now.used} 个。RMSE 为 ${now.rmse}，滑块为 0 时是 ${without}。这两个值还算不上离群值：它们的绝对值比被取代的 ${peak} 还小。`,
    finding: (now, without, ratio) =>
      `${now.scheme} 用到了 ${now.levels} 个量化级中的 ${now.used} 个。RMSE 为 ${now.rmse}，是没有离群值时（${without}）的 ${ratio} 倍。`,
    none: (now) =>
      `没有离群值时，${now.scheme} 用到了 ${now.levels} 个量化级中的 ${now.used} 个，RMSE 为 ${now.rmse}。`,
  },
  symmetry: {
    title: '对称还是仿射',
    idea: '对称网格以零为中心，遇到同号的数据（如 ReLU 之后的激活值）就会浪费一半。仿射网格多了一个零点，可以平移到数据所在之处。',
    control: '数据的偏移',
    finding: (symmetric, affine) =>
      `对称的 int4 用到 ${symmetric.levels} 级中的 ${symmetric.used} 级，RMSE 为 ${symmetric.rmse}；仿射的 uint4 用到 ${affine.levels} 级中的 ${affine.used} 级，RMSE 为 ${affine.rmse}。`,
  },
  granularity: {
    title: '逐张量、逐通道、逐块',
    idea: '离群值会连累与它共用缩放因子的所有值。让每一行或每 32 个值拥有自己的缩放因子，损害就只限于局部。代价是多存一些缩放因子。',
    control: '缩放因子的粒度',
    choices: ['张量', '通道', '块'],
    finding: (now, share) =>
      `${now.scheme} 每个值占 ${now.bits} 位。RMSE 为 ${now.rmse}，是只用一个缩放因子时的 ${share}。`,
  },
  clipping: {
    title: '截断还是舍入',
    idea: '范围越窄，步长越细，多数值的舍入误差就越小；但范围之外的少数值会被截断，误差很大。最佳范围介于两者之间，fit=mse 会去搜索它。',
    control: '覆盖的范围',
    labels: ['int4，完整范围', 'int4，收窄后'],
    finding: (now, whole, count) =>
      `${count} 个值中有 ${now.clipped} 个被截断。RMSE 为 ${now.rmse}，而完整范围下为 ${whole.rmse}。`,
  },
  grids: {
    title: '整数网格还是浮点网格',
    idea: '整数的量化级等距排列；浮点的量化级在零附近密集，越远越稀疏。哪种更好，取决于数值分布在哪里。',
    control: '数据的形状',
    choices: ['均匀', '钟形', '重尾'],
    finding: (integer, float, winner) =>
      `同样是 4 位，int4 的 RMSE 为 ${integer.rmse}，fp4_e2m1 为 ${float.rmse}，所以 ${winner} 更适合这组数据。`,
  },
  adaptive: {
    title: '自适应位宽',
    idea: '不固定位数，而是固定能接受的误差。每个块只用恰好能让所有误差不超过容差的位数，平缓的块因此很省。',
    control: '容差',
    finding: (now, narrowest, widest, maxError) =>
      `各块占 ${narrowest} 到 ${widest} 位，算上缩放因子平均每个值 ${now.bits} 位。最大误差为 ${maxError}。`,
  },
  calibration: {
    title: '用样本校准',
    idea: '激活值无法预知，只能先在样本上测出范围再固定下来。样本太小就会漏掉尾部，之后的值便会被截断。',
    control: '样本中的数值个数',
    finding: (now, own, count) =>
      `采用样本的范围时，uint8 截断了 ${count} 个值中的 ${now.clipped} 个，RMSE 为 ${now.rmse}；采用真实范围则为 ${own.rmse}。`,
  },
  tiles: {
    title: '分片填充',
    idea: '加速器按整片存储矩阵，TPU 上每片为 8 × 128。只要超出分片边缘一列，就得多占一整列分片。',
    control: '列数',
    finding: (now) => `存储的编码中有 ${now.padding} 是填充，因此 int8 每个值实际占 ${now.bits} 位。`,
    chart: (rows, columns) => `${rows} × ${columns}，按 8 × 128 分片`,
    note: (used, width) => `彩色为数值，灰色为填充。最后一列分片用到了 ${width} 列中的 ${used} 列。`,
    description: (rows, columns, tiles, padding) =>
      `${rows} × ${columns} 的矩阵占 ${tiles} 个分片，其中 ${padding} 是填充。`,
  },
});
