// Rewrites tests/data/gguf-llama.json from llama.cpp, so that the tests need neither it nor Python.
import { writeFileSync } from 'node:fs';
import * as cases from '../../support/gguf-cases.js';
import { loadReference } from './reference.js';

const llama = await loadReference();
const x = cases.weightLike();
const formats = {};
for (const format of cases.FORMATS) {
  const errorWith = (importance) => {
    const { data } = llama.encode(format, x, { importance });
    return cases.squaredError(x.data, llama.decode(format, data, x.data.length), importance);
  };
  const { data, shape } = cases.randomBlocks(format);
  formats[format] = {
    decoded: cases.digest(llama.decode(format, data, shape[0] * shape[1])),
    encoded: cases.PLAIN.includes(format) ? cases.digest(llama.encode(format, cases.awkward()).data) : undefined,
    error: errorWith(undefined),
    weightedError: errorWith(cases.unevenImportance(x.shape[1])),
  };
}
const record = { source: `llama.cpp build ${llama.build} on ${process.arch}`, formats };
writeFileSync(new URL('../../data/gguf-llama.json', import.meta.url), `${JSON.stringify(record, null, 2)}\n`);
