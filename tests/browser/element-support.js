// What the element's tests share: pages of other people's sites, and ways to see what an element has drawn.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect } from '@playwright/test';

const TYPES = { '.html': 'text/html; charset=utf-8', '.js': 'text/javascript', '.css': 'text/css' };

/**
 * Serves folders under the paths that are their keys, longest first. `files` adds bodies by path, and `headers` go
 * with every answer. Like the plainest of hosts, it ignores ranges. `sent` lists what it has served.
 */
export async function host(folders, { headers = {} } = {}) {
  const files = new Map();
  const sent = [];
  const mounts = Object.keys(folders).sort((a, b) => b.length - a.length);
  const read = (path) => {
    const mount = mounts.find((prefix) => path.startsWith(prefix));
    return files.get(path) ?? readFileSync(join(folders[mount], path.slice(mount.length)));
  };
  const server = createServer((request, response) => {
    const path = new URL(request.url, 'http://localhost').pathname.replace(/\/$/, '/index.html');
    try {
      const body = read(path);
      sent.push({ path, gzipped: () => gzipSync(body).length });
      response.writeHead(200, { ...headers, 'Content-Type': TYPES[extname(path)] ?? 'application/octet-stream' });
      response.end(body);
    } catch {
      response.writeHead(404, headers).end();
    }
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const close = () => {
    server.closeAllConnections();
    return new Promise((resolve) => server.close(resolve));
  };
  return { origin: `http://127.0.0.1:${server.address().port}`, files, sent, close };
}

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
