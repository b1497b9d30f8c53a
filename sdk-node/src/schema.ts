// The two ways to describe a value: a Standard Schema, which also types and checks it, or a JSON Schema.
import { RequestError } from "./errors.js";

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Checked<Value> = { readonly value: Value; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** What the SDK uses of Standard Schema and its JSON Schema extension. */
export interface StandardSchema<Value = unknown> {
  readonly "~standard": {
    readonly vendor: string;
    readonly types?: { readonly output: Value } | undefined;
    readonly validate: (value: unknown) => Checked<unknown> | Promise<Checked<unknown>>;
    readonly jsonSchema?: { readonly input: (options: { readonly target: "draft-2020-12" }) => object };
  };
}

export interface JsonSchema {
  readonly "~standard"?: undefined;
  // biome-ignore lint/suspicious/noExplicitAny: with `unknown`, an interface such as JSONSchema7 would not fit
  readonly [keyword: string]: any;
}

export type Schema<Value = unknown> = StandardSchema<Value> | JsonSchema;

export function toJsonSchema(schema: Schema): object {
  const standard = schema["~standard"];
  if (!standard) {
    // As a JSON Schema it would have no known keyword, and so allow anything.
    if (Object.values(schema).some((field) => field?.["~standard"])) {
      throw new RequestError(
        "invalid_option",
        "an object of schemas is not a schema; wrap it, as in z.object({ ... })",
      );
    }
    return schema;
  }
  if (!standard.jsonSchema) {
    const message = `this ${standard.vendor} schema has no JSON Schema form (zod has from 4.2); pass a JSON Schema`;
    throw new RequestError("invalid_option", message);
  }
  // The model writes what the schema takes in, before any default or transform.
  return standard.jsonSchema.input({ target: "draft-2020-12" });
}

/** Runs a Standard Schema over a value. A JSON Schema has no code to run. */
export async function parse<Value>(schema: Schema<Value> | undefined, value: unknown): Promise<Value> {
  const checked = (await schema?.["~standard"]?.validate(value)) ?? { value };
  if (checked.issues) throw new Error(checked.issues.map(describe).join("; "));
  return checked.value as Value;
}

function describe({ message, path = [] }: Issue): string {
  const keys = path.map((part) => String(typeof part === "object" ? part.key : part));
  return keys.length > 0 ? `${keys.join(".")}: ${message}` : message;
}
