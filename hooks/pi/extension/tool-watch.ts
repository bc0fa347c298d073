// Reports each tool call: before one that can write, since Python may block it and must first keep what stands.
import { statSync } from "node:fs";
import type { ExtensionAPI, ExtensionContext, ToolCallEvent, ToolResultEvent } from "@earendil-works/pi-coding-agent";
import { protection } from "./animate-guard.ts";
import { type Conversation, IS_MAINTAINER } from "./conversation.ts";
import type { ToolUse } from "./protocol.ts";
import { addResult, describeCall } from "./tool-uses.ts";

/** For when Python cannot be asked for its own wording. */
const ANIMATE = "This file is animate, or is a marker. Change it only with the file_talk tool.";
const givenPaths = new WeakMap<ToolUse, unknown>();

function signatureOf(path: string): string | undefined {
  try {
    const info = statSync(path, { bigint: true, throwIfNoEntry: false });
    return info && `${info.mtimeNs}:${info.size}`;
  } catch {
    return undefined;
  }
}

/** Returns the reason to block the call, if there is one. */
export async function toolCalled(
  pi: ExtensionAPI,
  conversation: Conversation,
  event: ToolCallEvent,
  ctx: ExtensionContext,
): Promise<string | undefined> {
  const use = describeCall(event.toolName, event.input as Record<string, unknown>, ctx.cwd);
  if (!use) return undefined;
  givenPaths.set(use, (event.input as Record<string, unknown>).path);
  use.nested = event.parentToolCallId ? true : undefined;
  // In a maintainer, maintainer.ts decides what may be written.
  const mayBeAnimate = (use.kind === "edit" || use.kind === "write") && !IS_MAINTAINER;
  const found = mayBeAnimate ? protection(use.alias ?? use.path ?? "") : undefined;
  use.protection = found && { ...found, can_talk: pi.getActiveTools().includes("file_talk") };
  const reply = await conversation.toolStarting(ctx, event.toolCallId, use);
  const reason = reply ? reply.block : found && conversation.isOn("file_talk") ? ANIMATE : undefined;
  if (reason) conversation.running.delete(event.toolCallId);
  return reason;
}

export function toolFinished(conversation: Conversation, event: ToolResultEvent, cwd: string): void {
  const use = conversation.running.get(event.toolCallId);
  if (!use) return;
  // A later extension's handler may have changed the arguments.
  if (use.path && event.input.path !== givenPaths.get(use)) {
    Object.assign(use, describeCall(event.toolName, event.input, cwd));
  }
  if (use.path) use.signature = signatureOf(use.path);
  addResult(use, event.input, event);
  conversation.toolFinished(event.toolCallId);
}
