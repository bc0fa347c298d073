// Puts the notes in front of the model: at a prompt, between tool calls, after compaction, and before it finishes.
import { arch, type } from "node:os";
import {
  type BeforeAgentStartEvent,
  type BoundaryResult,
  type BoundaryState,
  type ExtensionAPI,
  type ExtensionContext,
  getShellConfig,
} from "@earendil-works/pi-coding-agent";
import type { Addition, Conversation } from "./conversation.ts";
import type { Host, Turn } from "./protocol.ts";
import { ENTRY_TYPE } from "./session-view.ts";

const SECTION = "pi_lookout";

function clock(): Turn["clock"] {
  const now = new Date();
  return { local: now.toString(), utc: now.toISOString() };
}

export function describeHost(pi: ExtensionAPI, cwd: string, hasBash: boolean): Host {
  let shell = hasBash ? "shell" : "";
  try {
    shell &&= getShellConfig(pi.getSettings().shellPath).shell;
  } catch {
    // Pi reports a missing shell itself, when the tool runs.
  }
  return { system: type(), architecture: arch(), shell, cwd };
}

function appended(event: BoundaryState, { content, details }: Addition): BoundaryResult | undefined {
  if (!content && !details) return undefined;
  const entry = content
    ? ({ type: "custom_message", customType: ENTRY_TYPE, content, display: false, details } as const)
    : ({ type: "custom", customType: ENTRY_TYPE, data: details } as const);
  return { entries: [...event.entries, entry] };
}

export function registerNotes(pi: ExtensionAPI, current: (ctx: ExtensionContext) => Conversation): void {
  const hosts = new Map<boolean, Host>();
  let introduction = "";
  let promptOptions: BeforeAgentStartEvent["systemPromptOptions"] | undefined;
  let steered = false;
  let requestFollows = false;

  pi.on("before_agent_start", async ({ systemPromptOptions: options }, ctx) => {
    const conversation = current(ctx);
    const hasBash = options.selectedTools.includes("bash");
    if (!hosts.has(hasBash)) hosts.set(hasBash, describeHost(pi, ctx.cwd, hasBash));
    const reply = await conversation.sync(ctx, "prompt", { clock: clock(), host: hosts.get(hasBash) });
    introduction = reply?.introduction ?? introduction;
    if (introduction) options.sections[SECTION] = introduction;
    promptOptions = options;
    const { content, details } = conversation.addition(reply);
    if (content) return { message: { customType: ENTRY_TYPE, content, display: false, details } };
    if (details) pi.appendEntry(ENTRY_TYPE, details);
  });

  // When an extension replaces the whole prompt, Pi drops the sections. By now every extension has had its say.
  pi.on("agent_start", () => {
    const forced = promptOptions?.forceSystemPrompt;
    if (promptOptions && forced !== undefined && !forced.includes(introduction)) {
      promptOptions.forceSystemPrompt = `${forced}\n\n${introduction}`;
    }
  });

  pi.on("input", (event) => {
    steered ||= event.streamingBehavior === "steer";
  });

  // Queued messages skip before_agent_start, so their notes go in here, just ahead of them.
  pi.on("turn_end", async (event, ctx) => {
    const queued = event.context.pendingMessages.some((message) => message.role === "user");
    const ranTools = event.toolResults.length > 0;
    const userIsNext = queued && (steered || !ranTools);
    requestFollows = ranTools && !userIsNext && event.outcome === "completed";
    steered &&= queued;
    const conversation = current(ctx);
    const goesOn = event.context.pendingMessages.length > 0 && event.outcome === "completed";
    if (!ranTools && !goesOn && !conversation.hasUnreportedTools) return;
    conversation.turnEnded();
    const reply = await conversation.sync(ctx, "after_tools", userIsNext ? { clock: clock() } : {});
    return appended(event, conversation.addition(reply));
  });

  // A steered message with no request to ride on would cause one. Otherwise the next sync does this.
  pi.on("session_compact", async (event, ctx) => {
    if (ctx.isIdle() || !(requestFollows || event.willRetry) || event.reason === "manual") return;
    const conversation = current(ctx);
    const { content, details } = conversation.addition(await conversation.sync(ctx, "after_tools"));
    if (content) pi.sendMessage({ customType: ENTRY_TYPE, content, display: false, details }, { deliverAs: "steer" });
    else if (details) pi.appendEntry(ENTRY_TYPE, details);
  });

  pi.on("agent_before_settle", async (event, ctx) => {
    requestFollows = false;
    const conversation = current(ctx);
    if (!conversation.maySendBack || event.outcome !== "completed") return;
    const reply = await conversation.sync(ctx, "settle");
    if (reply?.message) return { ...appended(event, conversation.addition(reply)), continue: true };
  });
}
