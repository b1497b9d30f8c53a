import type { CallContext } from "./callbacks.js";
import { RequestError } from "./errors.js";
import {
  HOOK_EVENTS,
  type HookEvent,
  type HookInput,
  type HookMatcher,
  type HookOutput,
  type HookSpecificOutput,
} from "./wire.js";

// biome-ignore lint/suspicious/noConfusingVoidType: a hook that only watches has no return statement
type HookAnswer = HookOutput | void;

/** A PreToolUse hook that throws blocks the call. */
export type HookCallback<Event extends HookEvent = HookEvent> = (
  input: HookInput & { hook_event_name: Event },
  context: CallContext,
) => HookAnswer | PromiseLike<HookAnswer>;

export type Hook<Event extends HookEvent = HookEvent> =
  HookCallback<Event> | (Omit<HookMatcher, "hookCallbackIds"> & { run: HookCallback<Event> });

export type Hooks = { [Event in HookEvent]?: Hook<Event> | readonly Hook<Event>[] };

export function joinHooks(first: Hooks, second: Hooks): Hooks {
  const events = Object.keys({ ...first, ...second }) as HookEvent[];
  return Object.fromEntries(events.map((event) => [event, [first[event] ?? [], second[event] ?? []].flat()]));
}

export class HookRegistry {
  /** The `hooks` of `initialize`. A callback's id is its index. */
  readonly declarations: Record<string, HookMatcher[]> = {};
  readonly #callbacks: HookCallback[] = [];

  constructor(hooks: Hooks) {
    for (const [event, entries] of Object.entries(hooks as Record<string, Hook | Hook[] | undefined>)) {
      // The agent accepts any name, so a misspelt guard would never run.
      if (!HOOK_EVENTS.includes(event)) throw new RequestError("invalid_option", `unknown hook event: ${event}`);
      this.declarations[event] = [entries ?? []].flat().map((hook) => {
        const { run, ...filter } = typeof hook === "function" ? { run: hook } : hook;
        return { ...filter, hookCallbackIds: [String(this.#callbacks.push(run) - 1)] };
      });
    }
  }

  async run(id: string, input: HookInput, context: CallContext): Promise<HookOutput> {
    const callback = this.#callbacks[Number(id)];
    if (!callback) throw new Error(`no hook has the id ${id}`);
    const output = (await callback(input, context)) ?? {};
    if (input.hook_event_name === "PreToolUse") checkFields(output);
    return output;
  }
}

const FIELDS: Record<keyof HookOutput, true> = {
  continue: true,
  stopReason: true,
  decision: true,
  reason: true,
  systemMessage: true,
  hookSpecificOutput: true,
};
const SPECIFIC_FIELDS: Record<keyof HookSpecificOutput, true> = {
  hookEventName: true,
  additionalContext: true,
  permissionDecision: true,
  permissionDecisionReason: true,
  updatedInput: true,
  updatedToolOutput: true,
  sessionTitle: true,
  decision: true,
};

/** The agent ignores unknown fields, so a misspelt or misplaced denial would let its call run. */
function checkFields(output: HookOutput): void {
  const unknown = [
    ...Object.keys(output).filter((name) => !(name in FIELDS)),
    ...Object.keys(output.hookSpecificOutput ?? {}).filter((name) => !(name in SPECIFIC_FIELDS)),
  ];
  if (unknown.length > 0) throw new Error(`unknown fields in a hook's output: ${unknown.join(", ")}`);
}
