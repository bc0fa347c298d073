// One session's side of the syncs: what its tools did, and the message that comes of it.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Daemon } from "./daemon.ts";
import type { Installation } from "./lookout.ts";
import type { Reply, ToolUse, Topic, Turn } from "./protocol.ts";
import { type Baseline, type Details, SessionView } from "./session-view.ts";
import { noteBlock } from "./text.ts";

const MOST_UNSENT_TOOLS = 500;
const WITHDRAWALS: Record<Topic, string> = {
  git: "The last Git note can no longer be confirmed. Do not rely on it.",
  animate: "The last list of animate files can no longer be confirmed.",
};
const TOPICS = Object.keys(WITHDRAWALS) as Topic[];
const MAINTAINER = Boolean(process.env.PI_LOOKOUT_MAINTAINS);

export class Conversation {
  daemon: Daemon;
  view = new SessionView();
  featuresOff: string[] = [];
  remindersOpen = false;
  /** When the last sync that was answered began. */
  syncedAt = 0;
  /** Calls that may change any file and have not finished. */
  running = new Set<string>();
  private finished: ToolUse[] = [];
  private resumed: boolean;
  private problemsShown: string[] = [];
  /** Not yet in the session. `cursor` follows on from `after`, which is. */
  private unsaved: Details = {};
  private latest?: { cursor: string; after?: string; compacted: boolean };

  constructor(installation: Installation, ctx: ExtensionContext, reloaded: boolean) {
    this.daemon = new Daemon(installation, ctx.cwd, ctx.isProjectTrusted());
    this.resumed = !reloaded;
  }

  catchUp(ctx: ExtensionContext): SessionView {
    const view = this.view.advanced(ctx.sessionManager);
    if (view !== this.view || this.latest?.after !== view.cursor) this.latest = undefined;
    if (view !== this.view) this.unsaved = {};
    // They are newer than any that the session has just supplied.
    for (const path in this.unsaved.baselines) view.baselines.set(path, this.unsaved.baselines[path]);
    this.view = view;
    return view;
  }

  toolFinished(use: ToolUse): void {
    if (this.finished.push(use) > MOST_UNSENT_TOOLS) this.finished.shift();
    if (use.kind === "command" || use.kind === "other") {
      this.unsaved.commands = [Math.min(use.started ?? 0, this.unsaved.commands?.[0] ?? Infinity), Date.now()];
    }
  }

  commandRanAt(time: number): boolean {
    const covers = (span?: [number, number]) => span !== undefined && span[0] <= time && time <= span[1];
    return covers(this.unsaved.commands) || this.view.commands.some(covers);
  }

  setBaseline(path: string, baseline: Baseline): void {
    this.view.baselines.set(path, baseline);
    this.unsaved.baselines ??= {};
    this.unsaved.baselines[path] = baseline;
  }

  async sync(ctx: ExtensionContext, phase: Turn["phase"], probe?: string): Promise<Reply | undefined> {
    let sent: ToolUse[] = [];
    let now = 0;
    const reply = await this.daemon.sync(() => {
      const view = this.catchUp(ctx);
      sent = this.finished.splice(0);
      now = Date.now();
      return {
        session: ctx.sessionManager.getSessionId(),
        phase,
        cursor: this.latest?.cursor ?? view.cursor,
        sent: now,
        tools: this.running.size ? [...sent, { kind: "other", started: now, ended: now }] : sent,
        compacted: (view.compactedSinceCursor && !this.latest?.compacted) || undefined,
        resumed: this.resumed || undefined,
        maintainer: MAINTAINER || undefined,
        probe,
      };
    });
    if (!reply) {
      this.finished.unshift(...sent);
      return undefined;
    }
    if (reply.cursor) {
      this.latest = { cursor: reply.cursor, after: this.view.cursor, compacted: this.view.compactedSinceCursor };
    }
    this.resumed = false;
    this.syncedAt = now;
    this.remindersOpen = reply.open ?? false;
    this.absorbState(ctx);
    if (reply.alert && ctx.hasUI) ctx.ui.notify(reply.alert, "info");
    return reply;
  }

  absorbState(ctx: ExtensionContext): void {
    const state = this.daemon.state;
    if (!state || state.problems === this.problemsShown) return;
    this.featuresOff = state.features_off;
    const fresh = state.problems.filter((problem) => !this.problemsShown.includes(problem));
    this.problemsShown = state.problems;
    if (!fresh.length) return;
    const message = `pi-lookout: ${fresh.join("\n")}`;
    if (ctx.hasUI) ctx.ui.notify(message, "warning");
    else console.error(message);
  }

  private withdrawal(topic: Topic): string {
    const confirmed = this.daemon.state?.repos.every((repo) => !repo.error);
    return topic === "animate" && confirmed ? "No file is animate any more." : WITHDRAWALS[topic];
  }

  /** What to add to the session after a sync. `content` is empty when the model needs to hear nothing. */
  compose(reply: Reply | undefined, leading: string[]): { content: string; details?: Details } {
    const notes = leading;
    const details = this.unsaved;
    this.unsaved = {};
    for (const topic of TOPICS) {
      const text = (topic === "animate" && MAINTAINER ? null : this.daemon.state?.notes[topic]) ?? null;
      if (text === (this.view.told.get(topic)?.text ?? null)) continue;
      notes.push(text ?? this.withdrawal(topic));
      details.told = { ...details.told, [topic]: text };
    }
    if (reply?.notes) notes.push(...reply.notes);
    if (this.latest && (this.latest.cursor !== this.view.cursor || this.view.compactedSinceCursor)) {
      details.cursor = this.latest.cursor;
    }
    // The session decides from here on: if it never gets this entry, the same notes must come again.
    this.latest = undefined;
    return { content: notes.map(noteBlock).join("\n"), details: Object.keys(details).length ? details : undefined };
  }
}
