import { inspect } from "node:util";
import type { ExtensionAPI, Theme } from "@earendil-works/pi-coding-agent";
import { Text } from "@earendil-works/pi-tui";
import { Type } from "typebox";
import { IS_MAINTAINER } from "./conversation.ts";
import type { TalkDetails } from "./file-talk-call.ts";
import type { Lookout } from "./lookout.ts";

const TOOL = "file_talk";
const COLLAPSED_LINES = 16;
const COLLAPSED_REQUEST = 200;
const PROGRESS_LINES = 5;

const parameters = Type.Object({
  path: Type.String({ description: "The animate file" }),
  request: Type.String({
    description: "The change to make, or a question. The maintainer cannot see this conversation",
  }),
  reason: Type.String({ description: "Why, for the file's history" }),
  thread: Type.Optional(Type.String({ description: "The first line of an earlier reply, to continue that thread" })),
});

/** The model's argument, of whatever type, with its control characters escaped. */
function quoted(value: unknown, maxStringLength = Infinity): string {
  return inspect(value ?? "", { maxStringLength, breakLength: Infinity });
}

function replyLines(text: string, details: Partial<TalkDetails> | undefined, theme: Theme): string[] {
  const lines = text.split("\n");
  const diffStart = lines.length - (details?.diff ? details.diff.split("\n").length : 0);
  return lines.map((line, index) => {
    if (index === 0 && line === details?.thread) return theme.fg("muted", `thread ${line}`);
    if (index < diffStart) return theme.fg("toolOutput", line);
    return theme.fg(line[0] === "+" ? "toolDiffAdded" : line[0] === "-" ? "toolDiffRemoved" : "toolDiffContext", line);
  });
}

function registerTool(pi: ExtensionAPI, lookout: Lookout): void {
  let call: Promise<typeof import("./file-talk-call.ts")> | undefined;
  pi.registerTool<typeof parameters, TalkDetails>({
    name: TOOL,
    label: "File talk",
    description:
      "Ask the maintainer of an animate file to change it, or ask a question about it. <dir>/<name> is animate when " +
      "<dir>/.file_talk/<name> exists; change such files only with this tool. The reply is the thread id, the " +
      "maintainer's answer and a diff.",
    promptSnippet: "Change or ask about an animate file, through its maintainer",
    parameters,
    async execute(_id, message, signal, onUpdate, ctx) {
      call ??= import("./file-talk-call.ts");
      return (await call).callMaintainer(lookout, message, signal, onUpdate, ctx);
    },
    renderCall({ path, request, reason }, theme, { expanded }) {
      const title = `${theme.fg("toolTitle", theme.bold(TOOL))} ${theme.fg("accent", quoted(path))}`;
      const body = expanded ? `${quoted(request)}\nReason: ${quoted(reason)}` : quoted(request, COLLAPSED_REQUEST);
      return new Text(`${title}\n${theme.fg("dim", body)}`, 0, 0);
    },
    renderResult({ content, details }, { expanded, isPartial }, theme, context) {
      const lines = replyLines(content[0]?.type === "text" ? content[0].text : "", details, theme);
      if (isPartial) return new Text(lines.slice(-PROGRESS_LINES).join("\n"), 0, 0);
      const hidden = expanded ? [] : lines.splice(COLLAPSED_LINES);
      if (hidden.length) {
        const more = theme.fg("muted", `... ${hidden.length} more lines,`);
        lines.push(`${more} ${context.keyHint("app.tools.expand", "to expand")}`);
      }
      return new Text(`\n${lines.join("\n")}`, 0, 0);
    },
  });
}

/** Settings are read after tools are registered, and may change later. */
function hideToolWhileOff(pi: ExtensionAPI, lookout: Lookout): void {
  let hidden = false;
  pi.on("before_agent_start", () => {
    const active = pi.getActiveTools();
    if (lookout.enabled(TOOL) ? !hidden : !active.includes(TOOL)) return;
    hidden = !lookout.enabled(TOOL);
    pi.setActiveTools([...active.filter((name) => name !== TOOL), ...(hidden ? [] : [TOOL])]);
  });
}

export function registerFileTalk(pi: ExtensionAPI, lookout: Lookout): void {
  // In a maintainer, maintainer.ts decides what may be written.
  if (IS_MAINTAINER) return;
  registerTool(pi, lookout);
  hideToolWhileOff(pi, lookout);
}
