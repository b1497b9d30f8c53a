// CommonJS in both builds, because they share no other way to look for a package from here.
export function resolveModule(path: string): string {
  return require.resolve(path);
}
