import { statSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { dirname } from "node:path";
import type { Reply } from "./protocol.ts";

interface Question {
  resolve(reply: Reply): void;
  reject(error: Error): void;
}

/** One connection to the daemon, which answers in order. It never keeps Pi from exiting. */
export class Connection {
  closed = false;
  private socket: Socket;
  private received = "";
  private questions: Question[] = [];
  private onSignOfLife: (waiting?: string) => void;

  constructor(path: string, onSignOfLife: (waiting?: string) => void) {
    // Under /tmp, someone else could have made the folder since `setup` saw it.
    if (statSync(dirname(path)).uid !== process.getuid?.()) throw new Error(`${dirname(path)} is not ours`);
    this.onSignOfLife = onSignOfLife;
    const buffer = Buffer.allocUnsafe(1 << 16);
    // Replies are ASCII. `onread` skips the stream machinery, which costs more than the daemon's answer.
    const callback = (size: number) => this.receive(buffer.toString("latin1", 0, size));
    this.socket = connect({ path, onread: { buffer, callback } }).unref();
    this.socket.on("error", (error) => this.close(error));
    this.socket.on("close", () => this.close());
  }

  private receive(text: string): boolean {
    const lines = (this.received + text).split("\n");
    this.received = lines.pop() ?? "";
    try {
      for (const line of lines) {
        const reply: Reply = JSON.parse(line);
        if (!reply.waiting) this.questions.shift()?.resolve(reply);
        this.onSignOfLife(reply.waiting);
      }
    } catch (error) {
      // Thrown from a socket's callback, it would end Pi.
      this.close(error as Error);
    }
    return true;
  }

  ask(request: object): Promise<Reply> {
    return new Promise((resolve, reject) => {
      if (this.closed) throw new Error("the daemon closed the connection");
      this.socket.write(`${JSON.stringify(request)}\n`);
      this.questions.push({ resolve, reject });
    });
  }

  close(error = new Error("the daemon closed the connection")): void {
    this.closed = true;
    this.socket.destroy();
    for (const question of this.questions.splice(0)) question.reject(error);
  }
}
