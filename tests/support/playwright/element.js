// Ways to see what an element has drawn, and what went wrong in its page.
import { expect } from '@playwright/test';

/** Collects uncaught errors and breaches of a content security policy. */
export function faultsOf(page) {
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('console', (message) => /content.security.policy/i.test(message.text()) && faults.push(message.text()));
  return faults;
}

/** How many pixels of a canvas are coloured: neither clear nor grey, as axes and labels are. */
export const inkOf = (canvas) =>
  canvas.evaluate((element) => {
    if (element.width === 0) return 0;
    const { data } = element.getContext('2d').getImageData(0, 0, element.width, element.height);
    let count = 0;
    for (let i = 0; i < data.length; i += 4) {
      const rgb = data.subarray(i, i + 3);
      if (data[i + 3] > 100 && Math.max(...rgb) - Math.min(...rgb) > 80) count++;
    }
    return count;
  });

/** Brings an element into view, and waits until it is at rest with a chart drawn. */
export async function expectDrawn(element) {
  await element.scrollIntoViewIfNeeded();
  await expect(element.locator('canvas, [role=alert]').first()).toBeVisible();
  await expect(element.locator('[aria-busy=true]')).toHaveCount(0);
  expect(await element.getByRole('alert').allTextContents()).toEqual([]);
  await expect.poll(() => inkOf(element.locator('canvas').first())).toBeGreaterThan(50);
}

export const cellOf = (element, scheme, column) =>
  element.locator(`tr[data-scheme="${scheme}"] [data-column="${column}"]`);
