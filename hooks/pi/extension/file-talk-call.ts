// One call of the file_talk tool. agents/talk/tool.py does the work.
import { type AgentToolResult, type ExtensionContext, withFileMutationQueue } from "@earendil-works/pi-coding-agent";
import { childRunner, runEngine } from "./engine.ts";
import type { Lookout } from "./lookout.ts";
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
  text: string;
  details: Pick<TalkDetails, "thread" | "diff">;
  failed: boolean;
  usage: NonNullable<Result["usage"]>;
};
type TalkEvent = ReplyEvent | { type: "progress"; text: string } | { type: "request" };

let calls = 0;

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
  // In a cast's builder, the maintainer spends from the cast's budget.
  const runner = childRunner();
  const lookoutCall = `${++calls}`;
  const onEvent = (event: TalkEvent, answer: (value: boolean) => void) => {
    if (event.type === "progress") {
      onUpdate?.({ content: [{ type: "text", text: event.text }], details: { file } });
    } else if (event.type === "reply") {
      last = event;
      runner?.report(event.usage, lookoutCall);
    } else if (runner) {
      runner.mayRequest().then(answer, () => answer(false));
    } else {
      answer(true);
    }
  };
  return withFileMutationQueue(file, async () => {
    const request = { ...message, path };
    const exit = await runEngine(lookout, ctx, { args: ["talk", "--from-pi"], request, onEvent, signal });
    // A killed engine has no last words, and its latest reply already says that it was ended.
    const problem = last && !exit.status ? undefined : exit.problem;
    return {
      content: [last?.text, problem].flatMap((text) => (text ? [{ type: "text" as const, text }] : [])),
      details: { file, ...last?.details, ...(runner && { lookoutCall }) },
      usage: last?.usage,
      isError: last?.failed ?? true,
    };
  });
}
