// Gets the workspace's state: from the daemon, else from a one-shot run of the same code, else not at all.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { Connection } from "./connection.ts";
import type { Installation } from "./lookout.ts";
import { type Reply, STATE_VERSION, type State, type Turn, VERSION } from "./protocol.ts";

const DEADLINE_MS = 2000;
const START_DEADLINE_MS = 15_000;
/** After a start has failed or a one-shot run has timed out, so that no deadline is paid for every tool call. */
const HOLD_OFF_MS = 30_000;
const SLOW_ONE_SHOT_MS = 1500;

export class Daemon {
  /** Undefined when the last sync could not confirm it. */
  state?: State;
  source?: "daemon" | "direct";
  failure?: string;
  stateFile?: string;
  paths?: { socket: string; snapshots: string };
  private command: string[];
  private opening: object;
  private connection?: Connection;
  private starting?: Promise<void>;
  private recovering = false;
  private ended = false;
  private noStartUntil = 0;
  private noOneShotUntil = 0;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(installation: Installation, cwd: string, trusted: boolean) {
    this.command = installation.command;
    this.opening = { version: VERSION, cwd, trusted, env: process.env };
    const variables = Object.entries(installation.pathVariables);
    if (variables.every(([name, value]) => (process.env[name] ?? "") === value)) this.paths = installation;
  }

  /** Never rejects. `turn` is called when the request is sent, after any sync before it has finished. */
  sync(turn?: () => Turn): Promise<Reply | undefined> {
    const reply = this.queue.then(() => this.syncNow({ op: "sync", turn: turn?.() }));
    this.queue = reply;
    return reply;
  }

  /** The session is over, so a sync that is still under way must not connect or start anything again. */
  end(): void {
    this.ended = true;
    this.close();
  }

  private close(): void {
    this.connection?.close();
  }

  private async syncNow(request: object): Promise<Reply | undefined> {
    const reply = (this.recovering ? undefined : await this.fromDaemon(request)) ?? (await this.fromOneShot(request));
    if (!reply) this.state = this.source = undefined;
    return reply;
  }

  private fromDaemon(request: object): Promise<Reply | undefined> {
    return new Promise((resolve) => {
      const attempt = { late: false };
      // Sent first, so that the rest overlaps the daemon's work.
      const answer = this.exchange(request, attempt);
      const timer = setTimeout(() => {
        attempt.late = this.recovering = true;
        this.failure = "the daemon missed its deadline";
        this.close();
        const recovered = () => {
          this.recovering = false;
        };
        this.start().then(recovered, recovered);
        resolve(undefined);
      }, DEADLINE_MS);
      answer
        .catch(() => (attempt.late ? undefined : this.start().then(() => this.exchange(request, attempt))))
        .then(
          (reply) => {
            clearTimeout(timer);
            resolve(reply);
          },
          (error: Error) => {
            this.failure = error.message;
            clearTimeout(timer);
            resolve(undefined);
          },
        );
    });
  }

  private async exchange(request: object, attempt: { late: boolean }): Promise<Reply | undefined> {
    if (attempt.late || this.ended) return undefined;
    let sent = request;
    if (!this.connection || this.connection.closed) {
      if (!this.paths) throw new Error("the socket's path is not known");
      this.connection = new Connection(this.paths.socket);
      sent = { ...this.opening, ...request };
    }
    const reply = await this.connection.ask(sent);
    if (reply.error) {
      this.close();
      throw new Error(reply.error);
    }
    this.stateFile = reply.state_file ?? this.stateFile;
    if (reply.generation !== this.state?.generation) {
      const state = reply.state ?? this.readStateFile(reply.generation);
      this.accept(state ?? (await this.connection.ask({ op: "sync", inline: true })).state);
    }
    this.source = "daemon";
    this.failure = undefined;
    return reply;
  }

  private readStateFile(generation: number): State | undefined {
    try {
      const state: State = JSON.parse(readFileSync(this.stateFile ?? "", "utf8"));
      return state.version === STATE_VERSION && state.generation >= generation && state.notes ? state : undefined;
    } catch {
      return undefined;
    }
  }

  private accept(state: State | undefined): void {
    if (state?.version !== STATE_VERSION) throw new Error("pi-lookout was upgraded. Type /reload");
    this.state = state;
  }

  /** Python starts the daemon, or replaces one that is frozen or outdated, and says where it listens. */
  private start(): Promise<void> {
    if (this.ended || Date.now() < this.noStartUntil) return Promise.reject(new Error(this.failure));
    this.starting ??= this.run(["daemon", "start", "--json"], "", START_DEADLINE_MS)
      .then(
        (output) => {
          this.paths = JSON.parse(output);
        },
        (error) => {
          this.noStartUntil = Date.now() + HOLD_OFF_MS;
          throw error;
        },
      )
      .finally(() => {
        this.starting = undefined;
      });
    return this.starting;
  }

  private async fromOneShot(request: object): Promise<Reply | undefined> {
    const started = Date.now();
    if (this.ended || started < this.noOneShotUntil) return undefined;
    try {
      const line = `${JSON.stringify({ ...this.opening, ...request })}\n`;
      const reply: Reply = JSON.parse(await this.run(["daemon", "once"], line, 2 * DEADLINE_MS));
      this.accept(reply.state);
      this.source = "direct";
      return reply;
    } catch (error) {
      this.failure = (error as Error).message;
      return undefined;
    } finally {
      const unanswered = this.source !== "direct" || this.state?.repos.some((repo) => repo.error);
      if (unanswered && Date.now() - started > SLOW_ONE_SHOT_MS) this.noOneShotUntil = Date.now() + HOLD_OFF_MS;
    }
  }

  private run(words: string[], input: string, timeout: number): Promise<string> {
    const [program, ...leading] = this.command;
    return new Promise((resolve, reject) => {
      const options = { cwd: "/", timeout, maxBuffer: 1 << 26 };
      const child = execFile(program, [...leading, ...words], options, (error, output, complaint) =>
        error ? reject(new Error(complaint.trim().split("\n").pop() || error.message)) : resolve(output),
      );
      child.stdin?.on("error", () => {}).end(input);
    });
  }
}
