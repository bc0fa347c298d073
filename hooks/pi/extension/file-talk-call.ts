// One call of the file_talk tool. agents/talk/call.py does the work.
import { type AgentToolResult, type ExtensionContext, withFileMutationQueue } from "@earendil-works/pi-coding-agent";
import { runEngine } from "./engine.ts";
import type { Lookout } from "./lookout.ts";
import { safeLine, safeText } from "./text.ts";
import { namedPath, realPath } from "./tool-paths.ts";

export interface TalkDetails {
  /** The real path of the animate file. */
  file: string;
  thread?: string;
  diff?: string;
  /** Tells a runner which call's running total the result's usage is. */
  lookoutCall?: string;
}

type Result = AgentToolResult<TalkDetails>;
type ReplyEvent = {
  type: "reply";
  final: boolean;
  reply: { thread: string; diff: string; failure: string | null };
  text: string;
  usage: Result["usage"];
};
type ProgressEvent = { type: "progress"; kind: "tool" | "text" | "notice"; text: string };

/** What agents/child/companion.js offers when this Pi is itself a child, such as a cast's builder. */
interface Runner {
  report(total: Result["usage"], call: string): void;
  mayRequest(): Promise<boolean>;
}

const PROGRESS_CHARACTERS = 1000;
let calls = 0;

function result(file: string, text: string, last?: ReplyEvent): Result {
  return { content: [{ type: "text", text }], details: { file, thread: last?.reply.thread, diff: last?.reply.diff } };
}

/** With the engine gone, its last interim reply says what had changed. */
function brokenOff(problem: string, last?: ReplyEvent): string {
  if (!last) return problem;
  const { thread } = last.reply;
  return `${thread}\n\nThe call failed. ${problem}\nThe thread can be continued.${last.text.slice(thread.length)}`;
}

export function callMaintainer(
  lookout: Lookout,
  message: { path: string },
  signal: AbortSignal | undefined,
  onUpdate: ((partial: Result) => void) | undefined,
  ctx: ExtensionContext,
): Promise<Result> {
  const path = namedPath("edit", message.path, ctx.cwd);
  const file = realPath(path);
  let last: ReplyEvent | undefined;
  let progress = "";
  const runner: Runner | undefined = Reflect.get(globalThis, Symbol.for("pi-lookout.runner"));
  const lookoutCall = `${++calls}`;
  const onEvent = (event: ReplyEvent | ProgressEvent | { type: "request" }, answer: (value: boolean) => void) => {
    if (event.type === "request") {
      Promise.resolve(runner?.mayRequest() ?? true).then(answer);
      return;
    }
    if (event.type === "reply") {
      last = event;
      runner?.report(event.usage, lookoutCall);
      return;
    }
    const added = event.kind === "text" ? safeText(event.text) : `\n> ${safeLine(event.text)}\n`;
    progress = (progress + added).replaceAll("\n\n>", "\n>").slice(-PROGRESS_CHARACTERS);
    onUpdate?.(result(file, progress.trim()));
  };
  return withFileMutationQueue(file, async () => {
    const request = { ...message, path };
    const exit = await runEngine(lookout, ctx, { args: ["talk", "--from-pi"], request, onEvent, signal });
    const problem = signal?.aborted ? "The call was cancelled." : safeText(exit.problem);
    const text = last?.final ? last.text : brokenOff(problem, last);
    const { content, details } = result(file, text, last);
    const isError = !last?.final || last.reply.failure !== null;
    return { content, details: runner ? { ...details, lookoutCall } : details, usage: last?.usage, isError };
  });
}
