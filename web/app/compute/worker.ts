// WebKit runs a worker's script again when a chunk imports it, which would answer every call twice. So this script
// holds nothing that a chunk could need.
Promise.all([import('comlink'), import('./service.js')]).then(([{ expose }, { service }]) => {
  expose(service);
  postMessage('ready');
}, reportError);
