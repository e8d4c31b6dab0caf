// npm run build [-- STEP...]
import { build } from './build/steps.mjs';
import { main } from './setup/process.mjs';

await main(() => build(process.argv.slice(2)));
