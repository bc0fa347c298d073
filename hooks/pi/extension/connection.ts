import { statSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { dirname } from "node:path";
import type { Reply } from "./protocol.ts";

/** One connection to the daemon, with one request at a time. It never keeps Pi from exiting. */
export class Connection {
  closed = false;
  private socket: Socket;
  private received = "";
  private waiting?: { resolve(line: string): void; reject(error: Error): void };

  constructor(path: string) {
    // Under /tmp, someone else could have made the folder since `setup` saw it.
    if (statSync(dirname(path)).uid !== process.getuid?.()) throw new Error(`${dirname(path)} is not ours`);
    const buffer = Buffer.allocUnsafe(1 << 16);
    // Replies are ASCII. `onread` skips the stream machinery, which costs more than the daemon's answer.
    const callback = (size: number) => this.receive(buffer.toString("latin1", 0, size));
    this.socket = connect({ path, onread: { buffer, callback } }).unref();
    this.socket.on("error", (error) => this.close(error));
    this.socket.on("close", () => this.close());
  }

  private receive(text: string): boolean {
    this.received += text;
    if (text.endsWith("\n")) {
      this.waiting?.resolve(this.received);
      this.waiting = undefined;
      this.received = "";
    }
    return true;
  }

  async ask(request: object): Promise<Reply> {
    if (this.closed) throw new Error("the daemon closed the connection");
    const line = new Promise<string>((resolve, reject) => {
      this.waiting = { resolve, reject };
    });
    this.socket.write(`${JSON.stringify(request)}\n`);
    return JSON.parse(await line);
  }

  close(error = new Error("the daemon closed the connection")): void {
    this.closed = true;
    this.socket.destroy();
    this.waiting?.reject(error);
    this.waiting = undefined;
  }
}
