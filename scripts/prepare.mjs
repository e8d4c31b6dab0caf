// npm's `prepare`: builds what a tarball holds, for `npm pack` and for an install from a git URL or a folder.
import { realpathSync } from 'node:fs';
import { build } from './build/steps.mjs';
import { main, root } from './setup/process.mjs';

// npm also runs it after installing a clone's own dependencies, which must not fetch a compiler.
const { npm_command: command = '', npm_config_local_prefix: project = root } = process.env;
const packs = ['pack', 'publish', 'link'].includes(command);
if (packs || realpathSync(project) !== realpathSync(root)) await main(build);
