// Ways to read the lessons of the Learn tab.

export const lesson = (page, name) => page.locator(`[data-lesson="${name}"]`);
export const finding = (page, name) => lesson(page, name).locator('.finding');

/** The numbers of a sentence, apart from those in the names of schemes. */
export const numbersOf = (text) =>
  text.match(/(?<![\w=.])\d[\d,]*(\.\d+)?/g).map((number) => Number(number.replaceAll(',', '')));

/** Moves a lesson's slider through its steps up to `last`. Gives the finding and the charts' descriptions at each. */
export const sweep = (page, name, last) =>
  lesson(page, name).evaluate(async (root, until) => {
    const slider = root.querySelector('[type=range]');
    const stops = [];
    for (slider.value = slider.min; ; slider.stepUp()) {
      slider.dispatchEvent(new Event('input'));
      do await new Promise((resolve) => setTimeout(resolve));
      while (root.getAttribute('aria-busy') === 'true');
      const charts = Array.from(root.querySelectorAll('canvas'), (canvas) => canvas.getAttribute('aria-label'));
      stops.push({ value: slider.valueAsNumber, finding: root.querySelector('.finding').textContent, charts });
      if (slider.valueAsNumber >= (until ?? Number(slider.max))) return stops;
    }
  }, last);
