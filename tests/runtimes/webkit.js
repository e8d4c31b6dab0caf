// WebKitGTK, driven by plain WebDriver requests: Playwright needs its own build of WebKit, and Puppeteer has none.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { vi } from 'vitest';

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function request(url, body, method = 'POST') {
  const response = await fetch(url, { method, body: JSON.stringify(body) });
  const { value } = await response.json();
  if (!response.ok) throw new Error(`${value.error} for ${JSON.stringify(body)}. ${value.message}`);
  return value;
}

function pageAt(session) {
  const find = async (value) => {
    const found = await vi.waitFor(() => request(`${session}/element`, { using: 'css selector', value }), 90_000);
    return `${session}/element/${Object.values(found)[0]}`;
  };
  return {
    goto: (url) => request(`${session}/url`, { url }),
    evaluate: (run, ...args) => request(`${session}/execute/sync`, { script: `return (${run})(...arguments)`, args }),
    click: async (selector) => request(`${await find(selector)}/click`, {}),
    /** Into a file input, the text is a path on each line. */
    type: async (selector, text) => request(`${await find(selector)}/value`, { text }),
  };
}

/** Gives `use` a page in a browser that lasts until it is done. The programs are those of `webkitPaths`. */
export async function withWebKit({ driver, xvfb }, use) {
  const screen = spawn(xvfb, ['-displayfd', '1', '-screen', '0', '1400x1100x24'], {
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  let server;
  try {
    const [display] = await once(screen.stdout, 'data');
    const port = await freePort();
    const env = { ...process.env, DISPLAY: `:${String(display).trim()}`, GDK_BACKEND: 'x11' };
    server = spawn(driver, [`--port=${port}`], { env, stdio: 'ignore' });
    const address = `http://127.0.0.1:${port}`;
    await vi.waitFor(() => request(`${address}/status`, undefined, 'GET'), 30_000);
    const { sessionId } = await request(`${address}/session`, { capabilities: {} });
    const session = `${address}/session/${sessionId}`;
    try {
      await request(`${session}/window/rect`, { width: 1400, height: 1100 });
      return await use(pageAt(session));
    } finally {
      await request(session, undefined, 'DELETE');
    }
  } finally {
    server?.kill();
    screen.kill();
  }
}
