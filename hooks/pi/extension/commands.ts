// /lookout and /pi-file-change-reminder. Loaded when one is first used.
import { stripVTControlCharacters } from "node:util";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Conversation } from "./conversation.ts";
import { describeHost } from "./notes.ts";
import type { Reply } from "./protocol.ts";
import { configuredSources } from "./replaced.ts";
import { ENTRY_TYPE, textOf } from "./session-view.ts";

const MOST_MESSAGES = 500;

/** Pi does not list its extensions, so look wherever one leaves a trace. */
function extensionSources(pi: ExtensionAPI, ctx: ExtensionContext): string[] {
  const hasOtherClock = ctx.sessionManager.getBranch().some((entry) => {
    const isOthers = entry.type === "custom_message" && entry.customType !== ENTRY_TYPE;
    const isRecent = Date.parse(entry.timestamp) > performance.timeOrigin;
    return isOthers && isRecent && textOf(entry.content).includes("<pi-note>\nCurrent Time:");
  });
  const registered = [...pi.getCommands(), ...pi.getAllTools()].flatMap((item) => item.sourceInfo?.path ?? []);
  return [...configuredSources(pi.getSettings()), ...registered, ...(hasOtherClock ? ["pi-plate"] : [])];
}

async function inquire(ctx: ExtensionContext, conversation: Conversation, inquiry: object): Promise<Reply | undefined> {
  const reply = await conversation.daemon.ask((failure) => ({ op: "sync", inquiry: { ...inquiry, failure } }));
  if (reply && !reply.off) return reply;
  const cause = stripVTControlCharacters(conversation.daemon.failure ?? "");
  ctx.ui.notify(reply?.off ?? `pi-lookout: no notes can be had (${cause}). Run /lookout doctor.`, "warning");
  return undefined;
}

/** Pi wraps a notification with no hanging indent, so blank lines and colour set the sections apart. */
function rendered(ctx: ExtensionContext, { title, lines }: { title: string; lines: string[] }): string {
  if (ctx.mode !== "tui") return [title, ...lines].join("\n");
  const { theme } = ctx.ui;
  const heading = title.replace(/^(.*?)(:.*)/, (_, name, rest) => theme.fg("accent", name) + theme.fg("muted", rest));
  return [heading, ...lines.flatMap((text) => text.split("\n")).map((line) => theme.fg("text", line))].join("\n");
}

export async function showLookout(pi: ExtensionAPI, ctx: ExtensionContext, conversation: Conversation) {
  const host = describeHost(pi, ctx.cwd, pi.getActiveTools().includes("bash"));
  const sent = ctx.sessionManager
    .getBranch()
    .flatMap((entry) =>
      entry.type === "custom_message" && entry.customType === ENTRY_TYPE ? textOf(entry.content) : [],
    );
  const reply = await inquire(ctx, conversation, {
    topic: "notes",
    turn: { ...conversation.turn(ctx, "prompt"), host },
    sent: sent.slice(-MOST_MESSAGES),
    sources: extensionSources(pi, ctx),
  });
  if (reply?.sections) ctx.ui.notify(reply.sections.map((section) => rendered(ctx, section)).join("\n\n"), "info");
  if (reply?.warnings?.length) ctx.ui.notify(reply.warnings.join("\n"), "warning");
}

export async function askToEditRules(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  conversation: Conversation,
  request: string,
) {
  const reply = await inquire(ctx, conversation, { topic: "rules", turn: conversation.turn(ctx, "prompt"), request });
  if (reply?.message) pi.sendUserMessage(reply.message, ctx.isIdle() ? undefined : { deliverAs: "followUp" });
}
