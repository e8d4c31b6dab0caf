// Reads and writes whole models through quantscope, for tests that look at the result.
import { open, write } from 'quantscope/models';

export const valuesOf = async (model, name, options) => [...(await model.read(name, options)).data];

/** Every tensor's values, by name. */
export async function readAll(source) {
  const model = await open(source);
  return Object.fromEntries(
    await Promise.all(model.tensors.map(async ({ name }) => [name, await valuesOf(model, name)])),
  );
}

export const written = async (model, schemeOrPlan, options) =>
  Buffer.from(await new Response(write(model, schemeOrPlan, options)).arrayBuffer());

export const writtenSafetensors = (model, schemeOrPlan, options) =>
  written(model, schemeOrPlan, { format: 'safetensors', ...options });

export const rewritten = async (model, scheme, options) =>
  open(await written(model, scheme, { format: 'gguf', ...options }));

export const byName = (tensors, key) => Object.fromEntries(tensors.map((tensor) => [tensor.name, tensor[key]]));

export const tensorNamed = (analysis, name) => analysis.tensors.find((tensor) => tensor.name === name);
