#!/usr/bin/env node
// The command line: picks the command, and turns failures and signals into exit codes.
import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { QuantscopeError } from '../core/index.js';
import { type Command, helpFor, parseFlags, usageError } from './arguments.js';
import { calibrate } from './commands/calibrate.js';
import { compare } from './commands/compare.js';
import { diff } from './commands/diff.js';
import { evaluate } from './commands/evaluate.js';
import { formats } from './commands/formats.js';
import { quantize } from './commands/quantize.js';
import { serve } from './commands/serve.js';
import { OutputClosed, print } from './output.js';
import { note, table } from './terminal.js';

const COMMANDS = new Map<string, Command>(
  Object.entries({ compare, quantize, evaluate, calibrate, diff, formats, serve }),
);

const FAILED = 1;
const MISUSED = 2;
/** Shells report a process that a signal ended as this plus the signal's number. */
const SIGNALLED = 128;
/** How long interrupted work has to stop by itself. */
const GRACE_MS = 3000;

const overview = () => `quantscope measures what quantization does to a model, and writes quantized files.

Usage: quantscope COMMAND [options]

${table(
  [...COMMANDS].map(([name, { summary }]) => [`  ${name}`, summary]),
  [0, 1],
)}
For example, from a Hugging Face folder to a GGUF file that llama.cpp runs, and how much worse it is:
  quantscope quantize ./my-finetune -s Q4_K_M -o my-finetune.gguf
  quantscope evaluate ./my-finetune my-finetune.gguf

Run "quantscope COMMAND --help" for a command's options and examples, or "quantscope --version".
`;

const version = (): string =>
  JSON.parse(readFileSync(new URL('../../../package.json', import.meta.url), 'utf8')).version;

async function run([name, ...args]: string[], signal: AbortSignal): Promise<unknown> {
  if (name === undefined) {
    process.exitCode = MISUSED;
    return process.stderr.write(overview());
  }
  if (name === 'help' && args[0] !== undefined) return run([args[0], '--help'], signal);
  if (['--help', '-h', 'help'].includes(name)) return print(overview(), signal);
  if (['--version', '-v'].includes(name)) return print(`${version()}\n`, signal);
  const command = COMMANDS.get(name);
  if (!command)
    throw usageError(`Unknown command ${JSON.stringify(name)}; the commands are ${[...COMMANDS.keys()].join(', ')}`);
  const { files, values, help } = parseFlags(args, command.flags);
  return help ? print(helpFor(command), signal) : command.run(files, values, signal);
}

/** Lets the signal itself end the process, since `process.exit` would wait for a read or a write that is stuck. */
function insist(name: NodeJS.Signals): void {
  // This removes partial and temporary files.
  process.emit('exit', SIGNALLED + constants.signals[name]);
  process.removeAllListeners(name);
  process.kill(process.pid, name);
}

const interruption = new AbortController();
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
  process.on(name, () => {
    if (interruption.signal.aborted) return insist(name);
    interruption.abort(SIGNALLED + constants.signals[name]);
    setTimeout(insist, GRACE_MS, name).unref();
  });
}

const args = process.argv.slice(2);
try {
  await run(args, interruption.signal);
} catch (error) {
  if (interruption.signal.aborted) {
    note('quantscope: Interrupted');
    // Output that nobody reads would keep the process waiting.
    process.exit(interruption.signal.reason);
  } else if (error instanceof OutputClosed) process.exit(SIGNALLED + constants.signals.SIGPIPE);
  else {
    const { code, message } =
      error instanceof QuantscopeError
        ? error
        : new QuantscopeError('INTERNAL', `Internal error: ${error instanceof Error ? error.message : error}`);
    const misused = code === 'INVALID_ARGUMENT' || code === 'INVALID_SCHEME';
    // A list of choices has an indented line for each.
    for (const line of `quantscope: ${message}`.split(/\n(?= {2})/)) note(line);
    if (misused) note(`Run "quantscope ${COMMANDS.has(args[0] ?? '') ? `${args[0]} ` : ''}--help" for usage.`);
    process.exitCode = misused ? MISUSED : FAILED;
  }
}
