// Matchers for quantscope's errors, and for long arrays.
import { expect } from 'vitest';

export const saying = (words) => expect.stringContaining(words);

/** Matches a QuantscopeError. `message` is a pattern, or a matcher such as `saying` gives. */
export const failure = (code, message) =>
  expect.objectContaining({
    name: 'QuantscopeError',
    code,
    message: message.asymmetricMatch ? message : expect.stringMatching(message),
  });

export function expectError(action, code, message) {
  expect(action).toThrow(failure(code, message));
}

export const expectFailure = (promise, code, message) => expect(promise).rejects.toMatchObject(failure(code, message));

/** Much faster than toEqual on long arrays, and says where they first differ. */
export function expectSame(actual, expected, what = 'values') {
  expect(actual?.length, `${what}.length`).toBe(expected.length);
  const at = Array.prototype.findIndex.call(expected, (value, i) => value !== actual[i]);
  expect(at, `${what}[${at}] is ${actual[at]}, not ${expected[at]}`).toBe(-1);
}
