// Cancellation.
import { QuantscopeError, wrongArgument } from './errors.js';

export function throwIfAborted(signal?: AbortSignal): void {
  if (!signal?.aborted) return;
  if (signal.reason instanceof QuantscopeError) throw signal.reason;
  throw new QuantscopeError('ABORTED', 'The operation was aborted', { cause: signal.reason });
}

export function toSignal(value: unknown): AbortSignal | undefined {
  if (value === undefined || typeof (value as AbortSignal | null)?.addEventListener === 'function') {
    return value as AbortSignal | undefined;
  }
  throw wrongArgument('signal', 'an AbortSignal', value);
}

/**
 * A signal that aborts with any of these, as AbortSignal.any does in newer browsers than ours. `release` unhooks it,
 * and aborts whatever still runs under it.
 */
export function linkSignals(...signals: (AbortSignal | undefined)[]): { signal: AbortSignal; release(): void } {
  const controller = new AbortController();
  const follow = () => controller.abort(signals.find((signal) => signal?.aborted)?.reason);
  for (const signal of signals) {
    if (signal?.aborted) follow();
    signal?.addEventListener('abort', follow);
  }
  return {
    signal: controller.signal,
    release() {
      for (const signal of signals) signal?.removeEventListener('abort', follow);
      controller.abort();
    },
  };
}
