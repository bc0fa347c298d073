// Gets an answer: from the daemon, else from a one-shot run of the same code, else not at all.
import { execFile } from "node:child_process";
import { VERSION as PI_VERSION } from "@earendil-works/pi-coding-agent";
import { Connection } from "./connection.ts";
import type { Installation } from "./lookout.ts";
import { type Reply, VERSION } from "./protocol.ts";

/** Of silence. A daemon that is waiting for git says so. */
const DEADLINE_MS = 2000;
const START_DEADLINE_MS = 15_000;
const ONE_SHOT_DEADLINE_MS = 15_000;
/** After a start has failed or a one-shot run has hung, so that no deadline is paid for every tool call. */
const HOLD_OFF_MS = 30_000;

function recordedSocket({ socket, pathVariables }: Installation): string | undefined {
  const holds = Object.entries(pathVariables).every(([name, value]) => (process.env[name] ?? "") === value);
  return holds ? socket : undefined;
}

export class Daemon {
  /** Why the last request was not answered by the daemon. */
  failure?: string;
  onWaiting: (text: string) => void = () => {};
  private installation: Installation;
  private opening: object;
  private socket?: string;
  private connection?: Connection;
  private deadlines = new Set<NodeJS.Timeout>();
  private starting?: Promise<void>;
  private recovering = false;
  private ended = false;
  private noStartUntil = 0;
  private noOneShotUntil = 0;

  constructor(installation: Installation, cwd: string, trusted: boolean) {
    this.installation = installation;
    this.opening = { version: VERSION, pi_version: `${PI_VERSION}`, cwd, trusted, env: process.env };
  }

  /** Never rejects. `request` is called again for a one-shot run, which is told why the daemon failed. */
  async ask(request: (failure?: string) => object): Promise<Reply | undefined> {
    const reply = this.recovering ? undefined : await this.fromDaemon(request);
    return reply ?? this.fromOneShot(request);
  }

  /** The session is over, so a request that is still under way must not connect or start anything again. */
  end(): void {
    this.ended = true;
    this.connection?.close();
  }

  private fromDaemon(request: () => object): Promise<Reply | undefined> {
    return new Promise((resolve) => {
      const attempt = { late: false };
      // Sent first, so that the rest overlaps the daemon's work.
      const answer = this.exchange(request, attempt);
      const finish = (reply?: Reply) => {
        clearTimeout(deadline);
        this.deadlines.delete(deadline);
        resolve(reply);
      };
      const deadline = setTimeout(() => {
        attempt.late = true;
        this.replaceFrozenDaemon();
        finish();
      }, DEADLINE_MS);
      this.deadlines.add(deadline);
      answer
        .catch(() => (attempt.late ? undefined : this.start().then(() => this.exchange(request, attempt))))
        .then(finish, (error: Error) => {
          this.failure = error.message;
          finish();
        });
    });
  }

  private replaceFrozenDaemon(): void {
    this.failure = "the daemon missed its deadline";
    this.recovering = true;
    this.connection?.close();
    const recovered = () => {
      this.recovering = false;
    };
    this.start().then(recovered, recovered);
  }

  private async exchange(request: () => object, attempt: { late: boolean }): Promise<Reply | undefined> {
    if (attempt.late || this.ended) return undefined;
    let sent = { ...request(), heartbeat: true };
    if (!this.connection || this.connection.closed) {
      this.socket ??= recordedSocket(this.installation);
      if (!this.socket) throw new Error("the socket's path is not known");
      this.connection = new Connection(this.socket, (waiting) => this.signOfLife(waiting));
      sent = { ...this.opening, ...sent };
    }
    const reply = await this.connection.ask(sent);
    if (reply.denied) {
      // A start would only find the same daemon.
      this.failure = reply.error;
      return undefined;
    }
    if (reply.error) {
      this.connection.close();
      throw new Error(reply.error);
    }
    this.failure = undefined;
    return reply;
  }

  private signOfLife(waiting?: string): void {
    if (!waiting) return;
    for (const deadline of this.deadlines) deadline.refresh();
    this.onWaiting(waiting);
  }

  /** Python starts the daemon, or replaces one that is frozen or outdated, and says where it listens. */
  private start(): Promise<void> {
    if (this.ended || Date.now() < this.noStartUntil) return Promise.reject(new Error(this.failure));
    this.starting ??= this.run(["daemon", "start", "--json"], "", START_DEADLINE_MS)
      .then((output) => {
        this.socket = JSON.parse(output).socket;
      })
      .catch((error) => {
        this.noStartUntil = Date.now() + HOLD_OFF_MS;
        throw error;
      })
      .finally(() => {
        this.starting = undefined;
      });
    return this.starting;
  }

  private async fromOneShot(request: (failure?: string) => object): Promise<Reply | undefined> {
    const started = Date.now();
    if (this.ended || started < this.noOneShotUntil) return undefined;
    try {
      const line = `${JSON.stringify({ ...this.opening, ...request(this.failure) })}\n`;
      return JSON.parse(await this.run(["daemon", "once"], line, ONE_SHOT_DEADLINE_MS));
    } catch (error) {
      this.failure = (error as Error).message;
      if (Date.now() - started > DEADLINE_MS) this.noOneShotUntil = Date.now() + HOLD_OFF_MS;
      return undefined;
    }
  }

  private run(words: string[], input: string, timeout: number): Promise<string> {
    const [program, ...leading] = this.installation.command;
    return new Promise((resolve, reject) => {
      const options = { cwd: "/", timeout, maxBuffer: 1 << 26 };
      const child = execFile(program, [...leading, ...words], options, (error, output, complaint) =>
        error ? reject(new Error(complaint.trim().split("\n").pop() || error.message)) : resolve(output),
      );
      child.stdin?.on("error", () => {}).end(input);
    });
  }
}
