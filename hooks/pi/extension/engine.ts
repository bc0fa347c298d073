// Runs a pi-lookout command that starts child Pis. agents/child/front.py is the other end.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Lookout } from "./lookout.ts";

export interface EngineCall<Event> {
  args: string[];
  request: unknown;
  /** `answer` replies to an event sent with `PiFront.ask`, now or later. */
  onEvent(event: Event, answer: (value: unknown) => void): void;
  /** Aborting asks the command to wind up. Its last events still arrive. */
  signal?: AbortSignal;
}

export interface EngineExit {
  /** Null if it was killed or never started. */
  status: number | null;
  /** The end of its stderr, or else how it ended. Unescaped. */
  problem: string;
}

function piProgram(): string[] {
  const script = process.argv[1];
  if (!/^(node|nodejs|bun)[\d.-]*$/.test(basename(process.execPath))) return [process.execPath];
  // A program that embeds Pi through its SDK does not set this, and is not a Pi to run.
  return process.env.PI_CODING_AGENT && script && existsSync(script) ? [process.execPath, script] : ["pi"];
}

/** The parent's model may come from an extension that only its command line names. */
function extensionFlags(): string[] {
  return process.argv.flatMap((flag, index) => {
    if (flag === "-ne" || flag === "--no-extensions") return [flag];
    const source = process.argv[index + 1];
    if ((flag !== "-e" && flag !== "--extension") || !source) return [];
    return [flag, existsSync(source) ? resolve(source) : source];
  });
}

/** Pi ties --api-key to the provider that it started with. Another provider must never be sent it. */
function apiKey({ model, modelRegistry }: ExtensionContext): string | undefined {
  const flag = process.argv.lastIndexOf("--api-key");
  if (flag < 0 || !model || modelRegistry.getProviderAuthStatus(model.provider).source !== "runtime") return undefined;
  return process.argv[flag + 1];
}

function opening(ctx: ExtensionContext, request: unknown): object {
  const parent = {
    command: [...piProgram(), ...extensionFlags()],
    provider: ctx.model?.provider,
    model: ctx.model?.id,
    thinking: ctx.thinkingLevel,
    trusted: ctx.isProjectTrusted(),
    api_key: apiKey(ctx),
  };
  return { parent, cwd: ctx.cwd, interactive: ctx.hasUI, request };
}

/** Resolves when the command has exited, after its last event. It never rejects. */
export function runEngine<Event>(
  lookout: Lookout,
  ctx: ExtensionContext,
  call: EngineCall<Event>,
): Promise<EngineExit> {
  if (call.signal?.aborted) return Promise.resolve({ status: null, problem: "Cancelled before it began." });
  const [program, ...args] = [...lookout.command, ...call.args];
  const engine = spawn(program, args, { cwd: ctx.cwd });
  const send = (value: unknown) => void engine.stdin.write(`${JSON.stringify(value ?? null)}\n`);
  // The end of stdin is the one way to cancel, so that Pi's death cancels too.
  const cancel = () => engine.stdin.end();
  let received = "";
  let stderr = "";
  engine.stdin.on("error", () => {});
  engine.stderr.setEncoding("utf8").on("data", (chunk: string) => {
    stderr = (stderr + chunk).slice(-4000);
  });
  engine.stdout.setEncoding("utf8").on("data", (chunk: string) => {
    const lines = (received + chunk).split("\n");
    received = lines.pop() ?? "";
    for (const line of lines) {
      try {
        call.onEvent(JSON.parse(line), send);
      } catch (error) {
        // Thrown from a stream's handler, it would end Pi.
        stderr += `${error}\n`;
        cancel();
      }
    }
  });
  send(opening(ctx, call.request));
  call.signal?.addEventListener("abort", cancel);
  return new Promise<EngineExit>((done) => {
    engine.on("error", (error) => done({ status: null, problem: `${error.message}. Run \`pi-lookout setup\` again.` }));
    engine.on("close", (status, signal) => {
      const ending = signal ? `pi-lookout was killed by ${signal}.` : `pi-lookout exited with status ${status}.`;
      done({ status, problem: stderr.trim().replace(/^pi-lookout: /, "") || ending });
    });
  }).finally(() => call.signal?.removeEventListener("abort", cancel));
}
