// npm run bench -- page-model: opens every tensor of a real model in the page, and checks the RMSEs against NumPy.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { downloadModel, python } from '../../../scripts/setup/references.mjs';
import { fromRoot } from '../../support/folders.js';
import { openFiles, visit } from '../../support/playwright/page.js';
import { withPage } from '../page/browser.js';

const MODEL = 'sentence-transformers/all-MiniLM-L6-v2';
const file = join(await downloadModel(MODEL), 'model.safetensors');
const script = fromRoot('tests/bench/page-model/errors.py');
const expected = JSON.parse(execFileSync(await python(['numpy', 'safetensors']), [script, file]));

/** Runs in the page. Picks a tensor, and gives what is on screen once it is shown. */
async function pick(list, name) {
  list.value = name;
  list.dispatchEvent(new Event('change'));
  const view = list.closest('.tensor');
  const waiting = () => view.querySelector('.summary h2').textContent !== name && !view.querySelector('[role="alert"]');
  while (waiting()) await new Promise(requestAnimationFrame);
  return {
    alert: view.querySelector('[role="alert"]')?.textContent,
    charts: view.querySelectorAll('canvas').length,
    shown: Array.from(view.querySelectorAll('[data-column="rmse"]'), (cell) => cell.textContent),
  };
}

await withPage(async ({ page }) => {
  const names = Object.keys(expected);
  await visit(page, 'view=tensor&schemes=int8+int4');
  await openFiles(page, file);
  const list = page.getByLabel(`Tensor (${names.length})`);
  for (const name of names) {
    const { alert, charts, shown } = await list.evaluate(pick, name);
    assert.deepEqual([alert, charts, shown.length], [undefined, 5, 2], name);
    for (const [i, truth] of Object.values(expected[name]).entries()) {
      const lastDigit = shown[i].includes('e') ? 10 ** (Number(shown[i].split('e')[1]) - 3) : 1e-6;
      // Half a unit of the last digit shown, and the precision of f32 sums.
      const allowed = lastDigit / 2 + 1e-6 * truth;
      assert.ok(
        Math.abs(Number(shown[i]) - truth) <= allowed,
        `${name}: the page shows ${shown[i]}, NumPy gives ${truth}`,
      );
    }
  }
  console.log(
    `All ${names.length} tensors of ${MODEL} open. Their int8 and int4 RMSEs agree with NumPy to the digits shown.`,
  );
});
