// The Pi package's own Python environment. ../bootstrap.py makes it, at first use and after each update.
import { spawn } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { stripVTControlCharacters } from "node:util";
import { type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import type { Environment, Installation } from "./lookout.ts";

const SOURCE = resolve(fileURLToPath(import.meta.url), "../../../..");
const STATUS = "lookout-setup";
/** An update that keeps the libraries is done well within this, and a prompt that went ahead would run unguarded. */
const RENEWAL_WAIT_MS = 5000;
const PREPARING = "pi-lookout is still setting up its Python environment. Try again in a moment.";

interface Ready {
  source: string;
  /** When each of these files last changed, or nothing for one that was missing. */
  witnesses: Record<string, string>;
  installation: Installation;
}

function changedAt(file: string): string {
  return `${statSync(file, { bigint: true, throwIfNoEntry: false })?.ctimeNs ?? ""}`;
}

function lastLine(text: string): string {
  return stripVTControlCharacters(text).trim().split("\n").pop() ?? "";
}

function display(ctx: ExtensionContext, step?: string, warning?: string): void {
  try {
    if (ctx.hasUI) {
      ctx.ui.setStatus(STATUS, step && `lookout: setting up, ${step}...`);
      if (warning) ctx.ui.notify(warning, "warning");
    } else if (step || warning) console.error(warning ?? `pi-lookout: setting up, ${step}...`);
  } catch {
    // The session is over, and the next one reports for itself.
  }
}

export class PackageEnvironment implements Environment {
  installation?: Installation;
  obstacle = PREPARING;
  renewal?: Promise<unknown>;
  private existed = false;
  private home = resolve(getAgentDir(), "pi-lookout");
  private preparing?: Promise<void>;

  constructor() {
    try {
      const { source, witnesses, installation } = this.readRecord();
      this.existed = true;
      const unchanged = Object.entries(witnesses).every(([file, time]) => changedAt(file) === time);
      if (source === SOURCE && unchanged) this.installation = installation;
    } catch {
      // There is none yet, or it is damaged.
    }
  }

  async prepare(ctx: ExtensionContext): Promise<void> {
    if (this.installation) return;
    this.preparing ??= this.bootstrap(ctx)
      .then(() => {
        this.installation = this.readRecord().installation;
        display(ctx);
      })
      .catch((error: Error) => {
        this.obstacle = `pi-lookout is off. ${error.message} It tries again at /reload, or when Pi next starts.`;
        display(ctx, undefined, this.obstacle);
      });
    if (this.existed) this.renewal ??= Promise.race([this.preparing, sleep(RENEWAL_WAIT_MS, null, { ref: false })]);
    await this.preparing;
  }

  private readRecord(): Ready {
    return JSON.parse(readFileSync(join(this.home, "ready.json"), "utf8"));
  }

  private bootstrap(ctx: ExtensionContext): Promise<void> {
    return new Promise((done, fail) => {
      // From the root, no project's settings choose the Python or the index. Detached, it finishes after Pi has quit.
      const child = spawn("/bin/sh", [join(SOURCE, "hooks/pi/bootstrap.sh"), SOURCE, this.home], {
        cwd: "/",
        detached: true,
        // A child Pi's processes are found by this variable and ended with it.
        env: { ...process.env, PI_SESSION_ID: undefined },
        stdio: ["ignore", "pipe", "pipe"],
      });
      child.on("error", fail);
      let complaint = "";
      child.stdout.setEncoding("utf8").on("data", (steps: string) => display(ctx, lastLine(steps)));
      child.stderr.setEncoding("utf8").on("data", (chunk: string) => {
        complaint += chunk;
      });
      child.on("close", (status) => {
        if (status === 0) done();
        else fail(new Error(lastLine(complaint) || "Its set-up was interrupted."));
      });
    });
  }
}
