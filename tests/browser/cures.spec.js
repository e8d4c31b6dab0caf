// The lessons on cures, and links to lessons.
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { binary } from '../../web/core/wasm/cures.js';
import { expectDrawn, inkOf } from '../support/playwright/element.js';
import { finding, lesson, numbersOf, sweep } from '../support/playwright/lessons.js';
import { chart, expect, expectAccessible, settled, test, visit } from '../support/playwright/page.js';

const falls = (values) => values.every((value, i) => i === 0 || value <= values[i - 1]);

/** For each step of the slider: the numbers of the finding, and each curve's present value as its chart gives it. */
async function stopsOf(page, name) {
  await expectDrawn(lesson(page, name));
  return (await sweep(page, name)).map(({ finding: text, charts: [detail, range] }) => ({
    said: numbersOf(text),
    detail: numbersOf(detail),
    marked: range.match(/[\d.]+(?=% now)/g).map(Number),
  }));
}

test('over its whole range, each cure says what its charts show, and does what it claims', async ({ page }) => {
  await visit(page);

  const [even, ...weighted] = await stopsOf(page, 'importance');
  expect(even.said).toEqual(even.marked);
  for (const { said, marked } of weighted) expect(said).toEqual([marked[0], even.said[0], marked[1], even.said[1]]);
  expect([falls(weighted.map(({ marked }) => -marked[0])), falls(weighted.map(({ marked }) => marked[1]))]).toEqual([
    true,
    true,
  ]);
  const [weights, plainWeights, outputs, plainOutputs] = weighted.at(-1).said;
  expect([weights > 1.3 * plainWeights, outputs < 0.6 * plainOutputs]).toEqual([true, true]);

  const [unmoved, ...moved] = await stopsOf(page, 'smoothing');
  expect(unmoved.said).toEqual(unmoved.marked);
  for (const { said, marked } of moved) expect(said).toEqual([marked[0], unmoved.said[0], marked[1], marked[2]]);
  expect(moved[9].said[0]).toBeLessThan(0.5 * Math.min(unmoved.said[0], moved.at(-1).said[0]));
  expect([falls(moved.map(({ detail }) => detail[0])), falls(moved.map(({ detail }) => -detail[1]))]).toEqual([
    true,
    true,
  ]);

  const [unrotated, ...rotated] = await stopsOf(page, 'rotation');
  expect(unrotated.said).toEqual([unrotated.detail[0], unrotated.marked[0]]);
  for (const { said, detail, marked } of rotated) expect(said).toEqual([...detail, marked[0], unrotated.said[1]]);
  expect(falls(rotated.map(({ marked }) => marked[0]))).toBe(true);
  expect(rotated.at(-1).said[2]).toBeLessThan(0.6 * unrotated.said[1]);

  const alike = await stopsOf(page, 'feedback');
  for (const { said, detail, marked } of alike) {
    expect([[said[1], said[0]], detail]).toEqual([marked, marked]);
    expect(said[2], 'the weights are no closer').toBeGreaterThanOrEqual(said[3]);
  }
  expect(falls(alike.map(({ said }) => said[0]))).toBe(true);
  expect([alike[0].said[0] >= alike[0].said[1], alike.at(-1).said[0] < 0.3 * alike.at(-1).said[1]]).toEqual([
    true,
    true,
  ]);
  await expectAccessible(page);
});

test('a link points at a lesson, and the cures load only when one is near', async ({ page, site }) => {
  const scripts = [];
  page.on('request', (request) => request.url().endsWith('.js') && scripts.push(basename(request.url())));
  const copies = () => scripts.filter((name) => readFileSync(join(site.folder, name), 'utf8').includes(binary)).length;
  const title = (name) => lesson(page, name).getByRole('heading');
  await page.setViewportSize({ width: 390, height: 700 });
  await visit(page, 'lang=zh');
  expect(copies()).toBe(0);

  await page.getByRole('list', { name: '课程' }).getByRole('link', { name: 'GPTQ' }).click();
  await expect(title('feedback')).toBeInViewport();
  await expect(title('feedback').getByRole('link')).toBeFocused();
  await expect(finding(page, 'feedback')).toContainText('使用误差反馈时');
  expect(page.url()).toMatch(/lesson=feedback.*lang=zh/);
  expect(copies()).toBe(1);
  await page.goBack();
  await expect(page.getByRole('list', { name: '课程' })).toBeInViewport();

  // Between two steps of the slider.
  await visit(page, 'lesson=smoothing&smoothing=0.33&theme=dark');
  await expect(finding(page, 'smoothing')).toContainText('against');
  await settled(page);
  expect((await lesson(page, 'smoothing').boundingBox()).y).toBeCloseTo(20, -1);
  await expect(lesson(page, 'smoothing').getByRole('slider')).toHaveAttribute('aria-valuetext', '0.33');
  await expect.poll(() => inkOf(chart(page, 'smoothing-errors'))).toBeGreaterThan(50);
  await expect(title('smoothing').getByRole('link')).toHaveAttribute('href', /lesson=smoothing&smoothing=0.33$/);
  await expectAccessible(page);
  await lesson(page, 'tiles').getByRole('slider').fill('5');
  await expect.poll(() => page.url()).not.toContain('lesson=');
});

test('a cure that was reached offline says so, and can be had once the page is online', async ({ page, context }) => {
  await visit(page);
  await context.setOffline(true);
  await page.getByRole('list', { name: 'Lessons' }).getByRole('link', { name: 'GPTQ' }).click();
  await expect(lesson(page, 'feedback').getByRole('alert')).toBeVisible();
  await context.setOffline(false);
  await expect(finding(page, 'feedback')).toContainText('With feedback');
  await expect(lesson(page, 'feedback').getByRole('alert')).toHaveCount(0);
});
