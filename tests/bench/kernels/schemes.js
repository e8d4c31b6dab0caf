// The schemes that the benchmark times.
export const MAIN_SCHEMES = ['int8:axis=0', 'q4_0'];
/** On every shape. */
export const SCHEMES = ['int8:axis=0', 'int8:block=32', 'q8_0', 'int4:block=32', 'q4_0', 'q4_k', 'q6_k'];
/** On the first two shapes. The last has no kernel. */
export const OTHER_SCHEMES = [
  ...['q5_0', 'q5_1', 'q4_1', 'q5_k', 'q3_k', 'q2_k', 'iq4_nl', 'iq4_xs'],
  ...['nf4', 'mxfp4', 'fp8_e4m3', 'fp16', 'bf16', 'fp32', 'nvfp4'],
];

export const hasByteActivations = (scheme) => /^(u?int4|q4_0|q4_k)/.test(scheme);
