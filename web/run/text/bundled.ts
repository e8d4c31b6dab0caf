// The texts that come with the package. They are modules, so that loading one needs no fetch. See bundled/CREDITS.md.

export async function bundledText(purpose: 'evaluation' | 'calibration'): Promise<string> {
  const { PASSAGES } = await (purpose === 'evaluation'
    ? import('./bundled/evaluation.js')
    : import('./bundled/calibration.js'));
  return PASSAGES.join('\n\n');
}
