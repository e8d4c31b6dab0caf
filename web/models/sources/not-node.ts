// What '#node' is outside Node.
export const node = undefined;
