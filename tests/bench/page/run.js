// npm run bench -- page: the size of the first view, and how quickly the page answers a slider.
import { cpus } from 'node:os';
import { firstViewFiles, settled, view, visit } from '../../support/playwright/page.js';
import { withPage } from './browser.js';

const WARM_UP = 10;
const MOVES = 40;

/** Runs in the page. Milliseconds from each input until its results are in the charts that are in sight, and the text is laid out. */
async function timeMoves(slider, moves) {
  const shown = slider.closest('[aria-busy]');
  const frame = () => new Promise(requestAnimationFrame);
  const [min, max] = [Number(slider.min), Number(slider.max)];
  const times = [];
  for (let move = 0; move < moves; move++) {
    await frame();
    await frame();
    await new Promise((resolve) => setTimeout(resolve));
    const before = slider.value;
    slider.value = min + ((max - min) * ((move * 3) % 11)) / 10;
    if (slider.value === before) continue;
    const drawn = new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        if (shown.getAttribute('aria-busy') === 'true') return;
        observer.disconnect();
        // Charts are drawn in microtasks that the render queued before this one.
        queueMicrotask(resolve);
      });
      // A cure has all its results at hand, so only its text changes.
      observer.observe(shown, { attributeFilter: ['aria-busy'], characterData: true, subtree: true });
    });
    const start = performance.now();
    slider.dispatchEvent(new Event('input'));
    await drawn;
    shown.getBoundingClientRect();
    times.push(performance.now() - start);
  }
  return times;
}

async function sliderRow(name, slider) {
  await slider.scrollIntoViewIfNeeded();
  // A cure starts to compute once it is seen.
  await slider.page().waitForTimeout(200);
  await settled(slider.page());
  const times = (await slider.evaluate(timeMoves, WARM_UP + MOVES)).slice(WARM_UP).sort((a, b) => a - b);
  const at = (share) => times[Math.floor(share * times.length)].toFixed(1);
  console.log(`| ${name} | ${at(0.5)} ms (${at(0.9)}) |`);
}

/** The longest wait between timer ticks while a large tensor is generated and measured, and how long that takes. */
async function longestStall(page, parameters) {
  await page.evaluate((hash) => {
    window.stall = { longest: 0, start: performance.now(), last: performance.now() };
    setInterval(() => {
      stall.longest = Math.max(stall.longest, performance.now() - stall.last);
      stall.last = performance.now();
    }, 1);
    location.hash = hash;
  }, `v=1&${parameters}`);
  await page.locator('.summary').getByText('4096 × 4096').waitFor({ timeout: 120_000 });
  await settled(page);
  return page.evaluate(() => [stall.longest, performance.now() - stall.start]);
}

await withPage(async ({ page, site, browser }) => {
  const size = (await firstViewFiles(page, site)).reduce((sum, file) => sum + file.size, 0);
  console.log('| Measure | Result |\n|---|--:|');
  console.log(`| First view, gzipped | ${Math.round(size / 1000)} KB |`);
  for (const lesson of await page.locator('[data-lesson]:has([type="range"])').all()) {
    await sliderRow(`Slider: ${await lesson.getAttribute('data-lesson')} lesson`, lesson.getByRole('slider'));
  }

  const generated = (side) => `view=tensor&source=generator&rows=${side}&columns=${side}&schemes=int8+int4+int3+int2`;
  await visit(page, generated(1024));
  await sliderRow('Slider: 1024 × 1024 values, four integer schemes', view(page).getByRole('slider'));
  const [stall, total] = await longestStall(page, generated(4096));
  console.log(
    `| Longest stall of the page while it generates and measures 4096 × 4096 values (${(total / 1000).toFixed(1)} s in all) | ${stall.toFixed(0)} ms |`,
  );
  console.log(
    `\nSliders: median of ${MOVES} moves (90th percentile). ${cpus()[0].model}, ${cpus().length} cores; headless Chromium ${browser.version()}.`,
  );
});
