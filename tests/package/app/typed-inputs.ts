import { load, type Matches, type Report, type Scheme } from 'quantscope';

const qs = await load();

qs.stats(new Int8Array(4));
qs.stats({ data: new Uint16Array(4), shape: [2, 2] });
export const file = new Blob([qs.serialize(qs.quantize([1, 2], 'int8'))]);
export const errors = qs
  .compare([1, 2], 'int8')
  .map((report) => (!report.error ? report.rmse.toFixed(2) : report.code));
export const own: Report = { scheme: 'int8', error: String(file), code: 'INTERNAL' };

// A name survives in the union, where an editor finds it, only if `string` has not absorbed it.
export const name: Extract<Scheme, 'q4_k' | 'binary'> = 'binary';
const index = qs.prepare(qs.quantize([[1, 2]], String(name)));
const { indices }: Matches = qs.search([[1, 2]], index, { k: 1 });
qs.search([[1, 2]], index, { k: 1, metric: 'l2', candidates: indices });
index.replace(0, index.read(0));
index.remove(indices);
// @ts-expect-error: codes are not values.
qs.stats(index.toQuantized());
