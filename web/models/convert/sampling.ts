// A model's defaults for sampling.
import type { Setting } from './metadata.js';

/** By generation_config.json's key. */
const SAMPLING = {
  top_k: ['top_k', 'i32'],
  top_p: ['top_p', 'f32'],
  min_p: ['min_p', 'f32'],
  temperature: ['temp', 'f32'],
  repetition_penalty: ['penalty_repeat', 'f32'],
} as const;

export function samplingSettings(config: Record<string, unknown>): Setting[] {
  return Object.entries(SAMPLING).flatMap(([name, [key, type]]): Setting[] => {
    const value = config[name];
    return typeof value === 'number' ? [[`general.sampling.${key}`, type, value]] : [];
  });
}
