import { BinaryNotFoundError } from "./errors.js";
import { resolveModule } from "./resolve.cjs";

/** The path in `HELMLINE_BINARY`, else that of the binary which was installed with this package. */
export function findBinary(): string {
  const name = `helmline-${process.platform}-${process.arch}`;
  try {
    return process.env.HELMLINE_BINARY || resolveModule(`${name}/bin/helmline`);
  } catch (cause) {
    const problem = `${name} is not installed: this platform has no such package, or optional dependencies were left out`;
    throw new BinaryNotFoundError(problem, cause);
  }
}
