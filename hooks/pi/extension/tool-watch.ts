// Follows the tool calls: marks the moment before any can write, and records what each one did.
import type { ExtensionContext, ToolCallEvent, ToolResultEvent } from "@earendil-works/pi-coding-agent";
import type { Conversation } from "./conversation.ts";
import type { Lookout } from "./lookout.ts";
import type { ToolUse } from "./protocol.ts";
import { CLOCK_SLACK_MS, type FileState, readState } from "./snapshots.ts";
import { namedPath, realPath } from "./tool-paths.ts";
import { isWholeRead, WriteGuard } from "./write-guard.ts";

const LONGEST_COMMAND = 128 * 1024;
const LOOKS_ONLY = new Set(["grep", "find", "ls"]);
const FILE_TOOLS: Record<string, ToolUse["kind"] | undefined> = {
  read: "read",
  edit: "edit",
  write: "write",
  file_talk: "talk",
};

interface Call {
  use: ToolUse;
  before?: FileState;
}

export class ToolWatch {
  guard: WriteGuard;
  private talk: Conversation;
  private lookout: Lookout;
  private calls = new Map<string, Call>();
  private marked?: Promise<unknown>;
  /** The last call of a turn. Its file is read and hashed while the daemon answers. */
  private unguarded?: { call: Call; event: ToolResultEvent };

  constructor(talk: Conversation, lookout: Lookout) {
    this.talk = talk;
    this.lookout = lookout;
    this.guard = new WriteGuard(talk);
  }

  /** Returns the reason to block the call, if there is one. */
  async called(event: ToolCallEvent, ctx: ExtensionContext): Promise<string | undefined> {
    this.advanceBaseline();
    if (LOOKS_ONLY.has(event.toolName)) return undefined;
    const { path, command } = event.input as Record<string, unknown>;
    const kind = typeof path === "string" ? FILE_TOOLS[event.toolName] : undefined;
    const call: Call = { use: { kind: kind ?? (event.toolName === "bash" ? "command" : "other") } };
    if (kind) {
      const named = namedPath(event.toolName, path as string, ctx.cwd);
      const real = realPath(named);
      Object.assign(call.use, { path: real, alias: named === real ? undefined : named });
      const guarded = this.lookout.enabled("write_guard");
      if (kind !== "read") call.before = readState(real, guarded && kind === "edit");
      // An edit or write hides only changes to its own file, so it needs the mark only if that has just changed.
      const justChanged = (call.before?.changed ?? 0) > this.talk.syncedAt - CLOCK_SLACK_MS;
      if (kind === "talk" || justChanged) await this.mark(ctx);
      const reason = kind === "write" && guarded && (await this.guard.check(ctx, real, event));
      if (reason) return reason;
    } else {
      await this.mark(ctx);
      if (call.use.kind === "command" && `${command}`.length <= LONGEST_COMMAND) call.use.command = `${command}`;
      this.talk.running.add(event.toolCallId);
    }
    call.use.started = Date.now();
    this.calls.set(event.toolCallId, call);
    return undefined;
  }

  /** Whatever changed up to here was not this turn's doing. */
  private mark(ctx: ExtensionContext): Promise<unknown> {
    this.marked ??= this.talk.sync(ctx, "before_tools");
    return this.marked;
  }

  finished(event: ToolResultEvent): void {
    const call = this.calls.get(event.toolCallId);
    if (!call) return;
    this.calls.delete(event.toolCallId);
    this.talk.running.delete(event.toolCallId);
    const { use, before } = call;
    // Rounded up, since Date.now() rounds down and a sibling that started in this millisecond did not start later.
    use.ended = Date.now() + 0.5;
    if (use.kind === "talk") use.signature = before?.signature;
    else if (use.path) {
      if (event.isError) return;
      const file = readState(use.path, false);
      if (use.kind !== "read" || (!event.parentToolCallId && isWholeRead(event))) use.signature = file?.signature;
      if (this.lookout.enabled("write_guard")) this.unguarded = { call, event };
      if (this.calls.size || event.parentToolCallId) this.advanceBaseline();
    } else if (!event.parentToolCallId) this.guard.afterOuterCall(event);
    this.talk.toolFinished(use);
  }

  private advanceBaseline(): void {
    if (!this.unguarded) return;
    const { call, event } = this.unguarded;
    this.unguarded = undefined;
    const { use, before } = call;
    const path = use.path as string;
    const file = readState(path, use.kind !== "write");
    if (!file) return;
    if (use.kind === "read") this.guard.afterRead(path, file, event, use.started ?? 0);
    else if (use.kind === "write") this.guard.afterWrite(path, `${event.input.content}`);
    else if (before) this.guard.afterEdit(path, before, file, event.input.edits as never);
  }

  turnEnded(): void {
    this.marked = undefined;
    this.calls.clear();
    this.talk.running.clear();
    this.guard.reportShown();
    // After the microtask that sends the sync.
    process.nextTick(() => {
      this.advanceBaseline();
      this.guard.turnEnded();
    });
  }
}
