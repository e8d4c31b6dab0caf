// Runs in Chromium. Each function times one thread on a GGUF file that is already in memory.
import { open } from '../../../dist/lib/models/index.js';
import { evaluate } from '../../../dist/lib/run/index.js';

const modelFile = async () => new File([await (await fetch('/model.gguf')).blob()], 'model.gguf');

/** Reads the prompt, and predicts after its last token only. The time is llama.cpp's own, and leaves out loading. */
export async function wllama({ prompt, warmUp }) {
  const { Wllama, LoggerWithoutDebug } = await import('/wllama/esm/index.js');
  const runtime = new Wllama({ default: '/wllama/esm/wasm/wllama.wasm' }, { logger: LoggerWithoutDebug });
  // It could otherwise fetch a slower build from another host.
  runtime.setCompat(null);
  await runtime.loadModel([await modelFile()], { n_ctx: 1024, n_threads: 1, n_gpu_layers: 0 });
  const complete = (text) => runtime.createCompletion({ prompt: text, max_tokens: 1, cache_prompt: false });
  await complete(warmUp);
  const { timings } = await complete(prompt);
  await runtime.exit();
  return { tokens: timings.prompt_n, seconds: timings.prompt_ms / 1000 };
}

/** Predicts after each token of the window's second half. The time includes reading and decoding every weight. */
export async function quantscope({ ids, warmUp }) {
  const model = await open(await modelFile());
  const run = (tokens) => evaluate(model, [], { tokens, context: tokens.length, windows: 1, workers: 0 });
  await run(warmUp);
  const started = performance.now();
  const { context } = await run(ids);
  return { tokens: context, seconds: (performance.now() - started) / 1000 };
}
