#!/usr/bin/env node
// The command line: picks the command, and turns failures and signals into exit codes.
import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { QuantscopeError } from '../core/index.js';
import { type Command, helpFor, parseFlags, usageError } from './arguments.js';
import { compare } from './commands/compare.js';
import { formats } from './commands/formats.js';
import { quantize } from './commands/quantize.js';
import { serve } from './commands/serve.js';
import { note, table } from './terminal.js';

const COMMANDS = new Map<string, Command>(Object.entries({ compare, quantize, formats, serve }));

const FAILED = 1;
const MISUSED = 2;
/** Shells report a process that a signal ended as this plus the signal's number. */
const SIGNALLED = 128;

const overview = () => `quantscope measures what quantization does to a model, and writes quantized files.

Usage: quantscope COMMAND [options]

${table(
  [...COMMANDS].map(([name, { summary }]) => [`  ${name}`, summary]),
  [0, 1],
)}
Run "quantscope COMMAND --help" for a command's options, or "quantscope --version".
`;

const version = (): string =>
  JSON.parse(readFileSync(new URL('../../../package.json', import.meta.url), 'utf8')).version;

async function run([name, ...args]: string[], signal: AbortSignal): Promise<unknown> {
  if (name === undefined) {
    process.exitCode = MISUSED;
    return process.stderr.write(overview());
  }
  if (name === 'help' && args[0] !== undefined) return run([args[0], '--help'], signal);
  if (['--help', '-h', 'help'].includes(name)) return process.stdout.write(overview());
  if (['--version', '-v'].includes(name)) return process.stdout.write(`${version()}\n`);
  const command = COMMANDS.get(name);
  if (!command)
    throw usageError(`Unknown command ${JSON.stringify(name)}; the commands are ${[...COMMANDS.keys()].join(', ')}`);
  const { files, values, help } = parseFlags(args, command.flags);
  return help ? process.stdout.write(helpFor(command)) : command.run(files, values, signal);
}

const interruption = new AbortController();
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
  process.on(name, () => {
    // The first asks the work to stop, and a second insists. Either way, a partial file is removed.
    if (interruption.signal.aborted) process.exit(interruption.signal.reason);
    interruption.abort(SIGNALLED + constants.signals[name]);
  });
}
// A reader that has seen enough, such as `head`, closes the pipe.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') note(`quantscope: Cannot write to standard output: ${error.message}`);
  process.exit(error.code === 'EPIPE' ? SIGNALLED + constants.signals.SIGPIPE : FAILED);
});

const args = process.argv.slice(2);
try {
  await run(args, interruption.signal);
} catch (error) {
  if (interruption.signal.aborted) {
    note('quantscope: Interrupted');
    process.exitCode = interruption.signal.reason;
  } else {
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
