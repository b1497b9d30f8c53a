import { resolve } from "node:path";
import { Channel } from "./channel.js";
import { Connection, type ControlRequest } from "./connection.js";
import { overlay, type ProcessOptions, type SessionOptions } from "./options.js";
import { Session } from "./session.js";
import type { MessagePage, SessionInfo, SessionPage, StoredMessage } from "./wire.js";

/** Those for sessions are the defaults of each one. */
export interface ClientOptions extends ProcessOptions, Omit<SessionOptions, "output"> {}

export interface ListOptions {
  /** By default the client's `cwd`. */
  cwd?: string;
  allWorkspaces?: boolean;
  /** By default, all. */
  limit?: number;
}

/** One helmline process, for any number of sessions. It keeps Node running until it is closed. */
export class Client implements AsyncDisposable {
  readonly #connection: Connection;
  readonly #defaults: SessionOptions;

  constructor({ binary, home, processEnv, ...defaults }: ClientOptions = {}) {
    this.#connection = new Connection({ binary, home, processEnv });
    this.#defaults = defaults;
  }

  get pid(): number | undefined {
    return this.#connection.pid;
  }

  async session<Output = unknown>(options: SessionOptions<Output> = {}): Promise<Session<Output>> {
    const merged = overlay(this.#defaults, options);
    return new Session(await Channel.open(this.#connection, merged), merged);
  }

  /** Stored sessions, the last used first. */
  async listSessions({ cwd, allWorkspaces, limit = Infinity }: ListOptions = {}): Promise<SessionInfo[]> {
    const scope = allWorkspaces ? { all_workspaces: true } : { cwd: resolve(cwd ?? this.#defaults.cwd ?? ".") };
    const sessions: SessionInfo[] = [];
    for await (const page of this.#pages<SessionPage>({ subtype: "list_sessions", ...scope })) {
      if (sessions.push(...page.sessions) >= limit) break;
    }
    return sessions.slice(0, limit);
  }

  /** A stored session's messages, the oldest first. */
  async readSession(id: string): Promise<StoredMessage[]> {
    const messages: StoredMessage[] = [];
    for await (const page of this.#pages<MessagePage>({
      subtype: "get_session_messages",
      session_id: id,
      limit: 500,
    })) {
      messages.push(...page.messages);
    }
    return messages;
  }

  async renameSession(id: string, title: string): Promise<void> {
    await this.#connection.request({ subtype: "rename_session", session_id: id, title });
  }

  /** Refused while the session is open. */
  async deleteSession(id: string): Promise<void> {
    await this.#connection.request({ subtype: "delete_session", session_id: id });
  }

  /** Ends every session, and waits for the process to exit. Safe to call twice, and from a callback. */
  close(): Promise<void> {
    return this.#connection.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async *#pages<Page extends SessionPage | MessagePage>(request: ControlRequest): AsyncGenerator<Page, void> {
    let cursor: string | null | undefined;
    do {
      const page: Page = await this.#connection.request({ ...request, cursor });
      yield page;
      cursor = page.next_cursor;
    } while (cursor);
  }
}
