// One session's side of the syncs: reports what its tools did, and shows the user what comes back.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Daemon } from "./daemon.ts";
import type { Installation } from "./lookout.ts";
import type { Reply, ToolUse, Turn } from "./protocol.ts";
import { type Details, SessionView } from "./session-view.ts";
import { earlierUses } from "./tool-uses.ts";

const FOOTER = "lookout";
/** For when Python cannot be asked for its own wording. */
const NO_ANSWER = "lookout: no answer (/lookout)";
const ON_BEHALF_OF = process.env.PI_LOOKOUT_ON_BEHALF_OF;
export const IS_MAINTAINER = Boolean(process.env.PI_LOOKOUT_MAINTAINS);
const MOST_UNSENT_TOOLS = 500;
const MOST_UNSENT_CHARACTERS = 1 << 20;

/** What to add to the session. `content` is empty when the model needs to hear nothing. */
export interface Addition {
  content: string;
  details?: Details;
}

function show(ctx: ExtensionContext, text: string, level: "info" | "warning"): void {
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else if (level === "warning") console.error(text);
}

/** All the roles of a cast work for one prompt, which has the id of the cast's session. */
function promptOnBehalf(): Turn["prompt"] {
  return ON_BEHALF_OF ? { id: ON_BEHALF_OF, text: process.env.PI_LOOKOUT_REQUEST ?? "" } : undefined;
}

export class Conversation {
  readonly daemon: Daemon;
  /** By Pi's id of the call. */
  readonly running = new Map<string, ToolUse>();
  /** Why pi-lookout does not work in this Pi. */
  off?: string;
  maySendBack = false;
  private view = new SessionView();
  private finished: ToolUse[] = [];
  private calls = 0;
  private resumed: boolean;
  private held?: Record<string, string>;
  private featuresOff: string[] = [];
  private problemsShown: string[] = [];
  private footer = "";

  constructor(installation: Installation, ctx: ExtensionContext, reloaded: boolean) {
    this.daemon = new Daemon(installation, ctx.cwd, ctx.isProjectTrusted());
    this.daemon.onWaiting = (text) => this.setFooter(ctx, text);
    this.resumed = !reloaded;
  }

  isOn(feature: string): boolean {
    return !this.off && !this.featuresOff.includes(feature);
  }

  /** Who is asking, and from where in the session. */
  turn(ctx: ExtensionContext, phase: Turn["phase"]): Turn {
    this.view = this.view.advanced(ctx.sessionManager);
    return {
      session: ctx.sessionManager.getSessionId(),
      phase,
      agent: this.view.agent,
      pid: process.pid,
      on_behalf_of: ON_BEHALF_OF,
      cursor: this.view.cursor,
      maintainer: IS_MAINTAINER || undefined,
    };
  }

  async prepare(ctx: ExtensionContext): Promise<void> {
    const inquiry = { topic: "start", turn: this.turn(ctx, "prompt") };
    const reply = await this.daemon.ask(() => ({ op: "sync", inquiry }));
    if (reply && this.resumed) this.absorb(ctx, reply);
  }

  async toolStarting(ctx: ExtensionContext, callId: string, use: ToolUse): Promise<Reply | undefined> {
    use.id = `${++this.calls}`;
    use.started = Date.now();
    const syncing = use.kind === "read" ? undefined : this.sync(ctx, "before_tools", { starting: use });
    this.running.set(callId, use);
    const reply = await syncing;
    use.started = Date.now();
    return reply;
  }

  toolFinished(callId: string): void {
    const use = this.running.get(callId);
    if (!use) return;
    this.running.delete(callId);
    // Rounded up, since Date.now() rounds down and a sibling that started in this millisecond did not start later.
    use.ended = Date.now() + 0.5;
    if (this.finished.push(use) > MOST_UNSENT_TOOLS) this.finished.shift();
  }

  get hasUnreportedTools(): boolean {
    return this.finished.length > 0 || this.running.size > 0;
  }

  /** Nothing runs between turns. A call with no result was aborted, and may have changed files first. */
  turnEnded(): void {
    for (const [callId, use] of this.running) {
      use.failed = true;
      this.toolFinished(callId);
    }
  }

  async sync(ctx: ExtensionContext, phase: Turn["phase"], facts: Partial<Turn> = {}): Promise<Reply | undefined> {
    if (this.off) return undefined;
    const tools = this.finished.filter((use) => phase !== "before_tools" || !use.reported);
    const turn: Turn = { ...this.turn(ctx, phase), ...this.circumstances(ctx, tools), ...facts };
    if (tools.length || facts.starting) turn.prompt = promptOnBehalf() ?? this.view.prompt;
    let reply = await this.daemon.ask(() => ({ op: "sync", turn }));
    if (reply?.wants_earlier) {
      turn.earlier = earlierUses(ctx);
      reply = await this.daemon.ask(() => ({ op: "sync", turn }));
    }
    this.absorb(ctx, reply);
    if (!reply) return undefined;
    for (const use of tools) Object.assign(use, { reported: true, output: undefined, edits: undefined });
    this.held = reply.held;
    if (phase === "prompt" || phase === "after_tools") {
      this.finished = this.finished.filter((use) => !tools.includes(use));
      this.resumed = false;
    }
    return reply;
  }

  private circumstances(ctx: ExtensionContext, tools: ToolUse[]): Partial<Turn> {
    const { since } = this.view;
    let room = MOST_UNSENT_CHARACTERS;
    const sent = tools.map((use) => {
      room -= JSON.stringify(use).length;
      return room > 0
        ? { ...use }
        : { ...use, output: undefined, edits: undefined, command: use.command?.slice(0, 1000) };
    });
    return {
      tools: sent.length ? sent : undefined,
      running: this.running.size ? [...this.running.values()].map((use) => use.id ?? "") : undefined,
      in_view: since.removed ? this.view.inView : undefined,
      compacted: since.compacted || undefined,
      withdrawn: since.withdrawn || undefined,
      resumed: this.resumed || undefined,
      headless: ctx.mode === "print" || undefined,
      held: this.held,
    };
  }

  private absorb(ctx: ExtensionContext, reply: Reply | undefined): void {
    if (reply?.off && !this.off) show(ctx, reply.off, "warning");
    this.off ??= reply?.off;
    this.setFooter(ctx, reply ? (reply.footer ?? "") : NO_ANSWER);
    if (!reply) return;
    this.featuresOff = reply.features_off ?? [];
    this.maySendBack = reply.may_send_back ?? false;
    for (const alert of reply.alerts ?? []) show(ctx, alert.text, alert.level);
    const fresh = (reply.problems ?? []).filter((problem) => !this.problemsShown.includes(problem));
    this.problemsShown = reply.problems ?? [];
    if (fresh.length) show(ctx, `pi-lookout: ${fresh.join("\n")}`, "warning");
  }

  private setFooter(ctx: ExtensionContext, text: string): void {
    if (text === this.footer) return;
    this.footer = text;
    if (ctx.hasUI) ctx.ui.setStatus(FOOTER, text || undefined);
  }

  addition(reply: Reply | undefined): Addition {
    if (!reply) {
      const content = this.view.since.withdrawn || this.off ? "" : this.view.ifSilent;
      return { content, details: content ? { withdrawn: true } : undefined };
    }
    const details = reply.cursor ? { cursor: reply.cursor, ifSilent: reply.if_silent } : undefined;
    return { content: reply.message ?? "", details };
  }
}
