// Shows what `pi-lookout timeline --from-pi` asks and says. cli/timeline_front.py is the other end.
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { runEngine } from "./engine.ts";
import type { Lookout } from "./lookout.ts";
import { promptId } from "./session-view.ts";
import { type Line, paint, type Review, reviewInTerminal } from "./timeline-review.ts";

type Command = "timeline" | "undo" | "redo";
type Level = "info" | "warning";
type Request =
  | { action: Command; text: string; branch: string[]; is_idle: boolean }
  | { action: "move"; left: string[]; entered: string[] };
type Question = { type: "pick"; title: string; choices: string[] } | ({ type: "review"; is_offer: boolean } & Review);
type TimelineEvent = Question | { type: "say"; lines: Line[]; level: Level };

// An RPC client that shows no dialogs asked for a fork, and must get it.
const OFFER_TIMEOUT = 30_000;

function plain(lines: Line[]): string {
  return lines.map(([text]) => text).join("\n");
}

function say(ctx: ExtensionContext, lines: Line[], level: Level): void {
  if (!ctx.hasUI) process.stderr.write(`${plain(lines)}\n`);
  else if (ctx.mode !== "tui" || level !== "info") ctx.ui.notify(plain(lines), level);
  else ctx.ui.notify(lines.map((line) => paint(ctx.ui.theme, line)).join("\n"), level);
}

async function ask(ctx: ExtensionContext, question: Question): Promise<string | undefined> {
  const { choices } = question;
  if (question.type === "pick") return ctx.ui.select(question.title, choices);
  if (ctx.mode === "tui") return reviewInTerminal(ctx, question);
  const text = plain(question.lines);
  if (question.is_offer) return ctx.ui.select(text, choices, { timeout: OFFER_TIMEOUT });
  if (choices.length > 2) return ctx.ui.select(text, choices);
  return (await ctx.ui.confirm(choices[0], text)) ? choices[0] : undefined;
}

async function converse(lookout: Lookout, ctx: ExtensionContext, request: Request): Promise<void> {
  // The terminal is drawn afresh after a move, so a notification would be gone before it is read.
  const mustWait = request.action === "move" && ctx.mode === "tui";
  const warnings: Line[] = [];
  const tell = (lines: Line[], level: Level) =>
    mustWait && level === "warning" ? warnings.push(...lines) : say(ctx, lines, level);
  const exit = await runEngine<TimelineEvent>(lookout, ctx, {
    args: ["timeline", "--from-pi"],
    request: { session: ctx.sessionManager.getSessionId(), ...request },
    onEvent: (event, answer) => {
      if (event.type === "say") tell(event.lines, event.level);
      else ask(ctx, event).then(answer, () => answer(null));
    },
  });
  if (exit.status !== 0) tell([[exit.problem, "plain"]], "warning");
  if (warnings.length) await reviewInTerminal(ctx, { lines: warnings, diff: [], choices: ["OK"] });
}

/** Work that ran beside the chat, such as a cast, names its prompt in the details of its account. */
function promptsOf(entry: SessionEntry): string[] {
  if (entry.type === "message") return entry.message.role === "user" ? [promptId(entry)] : [];
  const named = entry.type === "custom_message" && (entry.details as { timelinePrompt?: unknown })?.timelinePrompt;
  return typeof named === "string" ? [named] : [];
}

function promptsUpTo(ctx: ExtensionContext, leaf: string | null): string[] {
  return leaf ? ctx.sessionManager.getBranch(leaf).flatMap(promptsOf) : [];
}

export function runTimeline(lookout: Lookout, ctx: ExtensionContext, action: Command, text: string): Promise<void> {
  const branch = promptsUpTo(ctx, ctx.sessionManager.getLeafId());
  return converse(lookout, ctx, { action, text, branch, is_idle: ctx.isIdle() });
}

export async function offerFiles(lookout: Lookout, ctx: ExtensionContext, from: string | null, to: string | null) {
  const [before, after] = [promptsUpTo(ctx, from), promptsUpTo(ctx, to)];
  const left = before.filter((prompt) => !after.includes(prompt));
  const entered = after.filter((prompt) => !before.includes(prompt));
  if (left.length || entered.length) await converse(lookout, ctx, { action: "move", left, entered });
}
