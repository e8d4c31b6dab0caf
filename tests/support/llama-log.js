// llama.cpp logs from a thread that loses its last lines at exit, in about half the runs on a busy machine.
const ATTEMPTS = 50;

/** The match in the text that `run` gives. It is run again while the text lacks one. */
export async function logged(pattern, run) {
  for (let attempt = 1; ; attempt++) {
    const log = await run();
    const found = pattern.exec(log);
    if (found) return found;
    if (attempt === ATTEMPTS) throw new Error(`llama.cpp printed nothing like ${pattern}:\n${log.slice(-1500)}`);
  }
}
