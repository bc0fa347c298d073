// Copies of what the model last saw of each file, by hash, so that a diff can be shown after a resume too.
import { hash } from "node:crypto";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const LARGEST_SNAPSHOT = 1 << 20;
/** File times lag the clock by up to a kernel tick. */
export const CLOCK_SLACK_MS = 20;
const WRITE_DELAY_MS = 20;

export interface FileState {
  hash: string;
  /** Missing for a file that is too large, which is known by its signature alone. */
  content?: Buffer;
  /** `mtime_ns:size`, as Python writes it. */
  signature: string;
  modified: number;
  /** Also moves when the file is renamed into place. */
  changed: number;
}

export function hashOf(content: Buffer): string {
  return hash("sha256", content).slice(0, 32);
}

/** Undefined for anything but a regular file. */
export function readState(path: string, withContent = true): FileState | undefined {
  try {
    const info = statSync(path, { bigint: true, throwIfNoEntry: false });
    if (!info?.isFile()) return undefined;
    const signature = `${info.mtimeNs}:${info.size}`;
    const content = withContent && info.size <= LARGEST_SNAPSHOT ? readFileSync(path) : undefined;
    const [modified, changed] = [Number(info.mtimeMs), Number(info.ctimeMs)];
    return { hash: content ? hashOf(content) : signature, content, signature, modified, changed };
  } catch {
    return undefined;
  }
}

export class Snapshots {
  private unwritten = new Map<string, Buffer>();
  private timer?: NodeJS.Timeout;
  private folder: () => string | undefined;

  constructor(folder: () => string | undefined) {
    this.folder = folder;
  }

  /** Written a little later, while Pi waits for the model. */
  keep(name: string, content: Buffer): void {
    this.unwritten.set(name, content);
    this.timer ??= setTimeout(() => this.flush(), WRITE_DELAY_MS).unref();
  }

  get(name: string): Buffer | undefined {
    try {
      const content = this.unwritten.get(name) ?? readFileSync(join(this.folder() ?? "", name));
      return hashOf(content) === name ? content : undefined;
    } catch {
      return undefined;
    }
  }

  flush(): void {
    this.timer = undefined;
    const folder = this.folder();
    if (!folder || !this.unwritten.size) return;
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      for (const [name, content] of this.unwritten) {
        writeFileSync(join(folder, name), content, { mode: 0o600 });
        this.unwritten.delete(name);
      }
    } catch {
      // A full disk: they stay in memory.
    }
  }
}
