// Runs a pi-lookout command that starts child Pis. agents/child/front.py is the other end.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { ExtensionContext, UsageRecord } from "@earendil-works/pi-coding-agent";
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
  /** Its own report of a failure; after a crash, the end of its stderr or how it ended. */
  problem: string;
}

/** What agents/child/companion.ts offers when this Pi is itself a child, such as a cast's builder. */
interface Runner {
  report(total: UsageRecord["usage"], call: string): void;
  mayRequest(): Promise<boolean>;
  ask(question: object): Promise<string | null>;
}

export function childRunner(): Runner | undefined {
  return Reflect.get(globalThis, Symbol.for("pi-lookout.runner"));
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
async function apiKey({ model, modelRegistry }: ExtensionContext): Promise<string | undefined> {
  if (!model || modelRegistry.getProviderAuthStatus(model.provider).source !== "runtime") return undefined;
  return modelRegistry.getApiKeyForProvider(model.provider);
}

async function opening(ctx: ExtensionContext, request: unknown): Promise<object> {
  const parent = {
    command: [...piProgram(), ...extensionFlags()],
    provider: ctx.model?.provider,
    model: ctx.model?.id,
    thinking: ctx.thinkingLevel,
    trusted: ctx.isProjectTrusted(),
    api_key: await apiKey(ctx),
  };
  return { parent, cwd: ctx.cwd, interactive: ctx.hasUI, request };
}

function follow<Event>(command: string[], cwd: string, first: object, call: EngineCall<Event>): Promise<EngineExit> {
  return new Promise((done, fail) => {
    const engine = spawn(command[0], command.slice(1), { cwd });
    // First: with no file descriptors left the streams are missing, and this event, unheard, would end Pi.
    engine.on("error", fail);
    const send = (value: unknown) => void engine.stdin.write(`${JSON.stringify(value ?? null)}\n`);
    // The end of stdin is the one way to cancel, so that Pi's death cancels too.
    const cancel = () => void engine.stdin.end();
    let reported = "";
    let received = "";
    let stderr = "";
    for (const stream of [engine.stdin, engine.stdout, engine.stderr]) stream?.on("error", () => {});
    if (!engine.pid) return;
    engine.stderr.setEncoding("utf8").on("data", (chunk: string) => {
      stderr = (stderr + chunk).slice(-4000);
    });
    engine.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = (received + chunk).split("\n");
      received = lines.pop() ?? "";
      for (const line of lines) {
        try {
          const event = JSON.parse(line);
          if (event.type === "error") reported ||= event.text;
          else call.onEvent(event, send);
        } catch (error) {
          // Thrown from a stream's handler, it would end Pi.
          stderr += `${error}\n`;
          cancel();
        }
      }
    });
    engine.on("close", (status, signal) => {
      call.signal?.removeEventListener("abort", cancel);
      const ending = signal ? `pi-lookout was killed by ${signal}.` : `pi-lookout exited with status ${status}.`;
      done({ status, problem: reported || stripVTControlCharacters(stderr.trim()) || ending });
    });
    call.signal?.addEventListener("abort", cancel);
    send(first);
  });
}

/** Resolves when the command has exited, after its last event. It never rejects. */
export async function runEngine<Event>(
  lookout: Lookout,
  ctx: ExtensionContext,
  call: EngineCall<Event>,
): Promise<EngineExit> {
  try {
    const first = await opening(ctx, call.request);
    if (call.signal?.aborted) return { status: null, problem: "Cancelled before it began." };
    return await follow([...lookout.command, ...call.args], ctx.cwd, first, call);
  } catch (error) {
    return { status: null, problem: `pi-lookout could not be run (${error}). Run /lookout doctor.` };
  }
}
