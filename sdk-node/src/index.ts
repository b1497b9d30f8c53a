/// <reference lib="esnext.disposable" preserve="true" />
export { findBinary } from "./binary.js";
export type { CallContext, PermissionCallback } from "./callbacks.js";
export { Client, type ClientOptions, type ListOptions } from "./client.js";
export type { ControlRequest } from "./connection.js";
export {
  BinaryNotFoundError,
  BufferOverflowError,
  HelmlineError,
  type HelmlineErrorCode,
  ProcessError,
  RequestError,
  TurnError,
} from "./errors.js";
export type { Frame } from "./frames.js";
export type { Hook, HookCallback, Hooks } from "./hooks.js";
export type { ProcessOptions, SessionOptions, TurnOptions } from "./options.js";
export { type QueryOptions, query } from "./query.js";
export type { Result } from "./result.js";
export type { JsonSchema, Schema, StandardSchema } from "./schema.js";
export type { Session } from "./session.js";
export { type Tool, tool } from "./tools.js";
export type { Turn } from "./turn.js";
export type * as wire from "./wire.js";
