// The commands say where a figure or a file is not what a user of ONNX would take it for.
import { expect, test } from 'vitest';
import { HF_MODELS } from '../../support/hf-models.js';
import { exportedFolder, GRAPHS } from '../../support/onnx-graphs.js';
import { commandsIn } from '../../support/vitest/files.js';

const setUp = () =>
  commandsIn({ ...exportedFolder(HF_MODELS['bert-mean']).files, 'a/b/conv.onnx': GRAPHS.convolutional.make({}) });

test('compare and a plan take a scheme as the file would hold it', () => {
  const { run, json } = setUp();
  const { tensors } = json('compare a/b/conv.onnx');
  expect(tensors.find(({ name }) => name === 'layer1.0.conv1.weight').reports[0].fallback).toBe('int8:axis=0');
  expect(run('compare a/b/conv.onnx -s nf4').stderr).toMatch(/ONNX cannot store nf4/);
  const { bytes } = json('quantize onnx/model.onnx -s int4 --dry-run');
  expect(json(`quantize onnx/model.onnx --schemes int4 --max-size ${bytes} --dry-run`).bytes).toBe(bytes);
});

test('what is not measured, or not changed, is said', () => {
  const { run, json } = setUp();
  expect(json('quantize onnx/model.onnx -s int8 --dry-run').notices.join()).toMatch(/GatherBlockQuantized/);
  expect(run('quantize onnx/model.onnx -s int8 -o onnx/8.onnx').stderr).not.toMatch(/Nothing is quantized/);
  const again = run('quantize onnx/8.onnx --max-size 1GB -o again.onnx').stderr;
  expect(again).toMatch(/Nothing is quantized/);
  expect(again).not.toMatch(/--calibrate/);
  expect(json('diff onnx/model.onnx onnx/8.onnx').notices.join()).toMatch(/not their nodes/);
  const { notices } = json('evaluate onnx/model.onnx -s fp16 --windows 1');
  expect(notices.join()).toMatch(/ONNX cannot store fp16, so its figures are for a GGUF file/);
});

test('a refusal gives advice that suits ONNX', () => {
  const { run } = setUp();
  expect(run('evaluate a/b/conv.onnx -s int8', 1).stderr).toMatch(/compare outputs in ONNX Runtime/);
  expect(run('quantize a/b/conv.onnx -s q4 --dry-run', 2).stderr).toMatch(/Use -s uint4/);
});
