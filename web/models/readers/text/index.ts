import { unsupported } from '../../limits.js';
import type { Input } from '../../sources/locate.js';
import type { Contents } from '../../stored.js';
import type { Context } from '../reader.js';

export async function openText({ location }: Input, _context: Context): Promise<Contents> {
  throw unsupported(location.name, 'text cannot be read');
}
