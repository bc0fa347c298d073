import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Conversation } from "./conversation.ts";
import { registerFileTalk } from "./file-talk.ts";
import { type Environment, type Installation, type Lookout, MANAGING } from "./lookout.ts";
import { registerMateria } from "./materia.ts";
import { registerNotes } from "./notes.ts";
import { isUsable, LateConversation, onceReady, withWaitingCommands } from "./readiness.ts";
import { withLateRegistration } from "./replaced.ts";
import { registerTimeline } from "./timeline.ts";
import { toolCalled, toolFinished } from "./tool-watch.ts";

/** loader.js asks this too. */
const ROLL_CALL = "pi-lookout:roll-call";

/** Installed in two ways, the first to load does the work. */
function isFirst(pi: ExtensionAPI): boolean {
  const call = { answered: false };
  pi.events.emit(ROLL_CALL, call);
  if (!call.answered) pi.events.on(ROLL_CALL, (later) => Object.assign(later as object, { answered: true }));
  return !call.answered;
}

/** What loader.js calls. */
export default function piLookout(pi: ExtensionAPI, installation: Installation): void {
  start(pi, { installation, obstacle: "", prepare: async () => {} });
}

export function start(host: ExtensionAPI, environment: Environment): void {
  if (!isFirst(host)) return;
  const pi = withWaitingCommands(host, environment);
  let conversation: Conversation | undefined;
  const lookout: Lookout = {
    get command() {
      return onceReady(environment).command;
    },
    // file_talk stays on offer meanwhile: a session that is resumed would keep it hidden.
    enabled: (feature) => (environment.installation ? (conversation?.isOn(feature) ?? true) : feature === "file_talk"),
  };

  function current(ctx: ExtensionContext, reloaded = false): Conversation {
    conversation ??= environment.installation
      ? new Conversation(environment.installation, ctx, reloaded)
      : new LateConversation(environment, ctx, reloaded);
    return conversation;
  }

  pi.on("session_start", (event, ctx) => {
    const opened = current(ctx, event.reason === "reload");
    // The daemon reads the repository while the person types. The session may be over when it answers.
    environment
      .prepare(ctx)
      .then(() => (ctx.hasUI && environment.installation ? opened.prepare(ctx) : undefined))
      .catch(() => {});
  });
  pi.on("session_shutdown", () => {
    conversation?.daemon.end();
    conversation = undefined;
  });

  // The order counts: the notes' sync reads the settings for the rest.
  registerNotes(pi, current);
  const late = withLateRegistration(pi);
  registerFileTalk(late, lookout);
  registerMateria(late, lookout);
  registerTimeline(pi, lookout);

  // A handler that throws would block the tool.
  pi.on("tool_call", async (event, ctx) => {
    const cannotTalk = event.toolName === "file_talk" && !(await isUsable(environment, ctx));
    if (cannotTalk) return { block: true, reason: environment.obstacle };
    const reason = await toolCalled(pi, current(ctx), event, ctx).catch(() => undefined);
    return reason ? { block: true, reason } : undefined;
  });
  pi.on("tool_result", (event, ctx) => toolFinished(current(ctx), event, ctx.cwd));
  // A call that another extension has blocked gets no result.
  pi.on("tool_execution_end", (event) => void conversation?.running.delete(event.toolCallId));

  pi.registerCommand("lookout", {
    description: "Show what pi-lookout has told the model, or: setup | hooks install | doctor | uninstall",
    // With a whole entry on offer, Enter would only accept it.
    getArgumentCompletions: (prefix) =>
      MANAGING.includes(prefix)
        ? []
        : MANAGING.filter((value) => prefix && value.startsWith(prefix)).map((value) => ({ value, label: value })),
    async handler(text, ctx) {
      if (text.trim()) await (await import("./manage.ts")).manage(pi, lookout, ctx, text.trim());
      else await (await import("./commands.ts")).showLookout(pi, ctx, current(ctx));
    },
  });
  pi.registerCommand("pi-file-change-reminder", {
    description: "Ask Pi to help edit the reminder rules",
    handler: async (request, ctx) => (await import("./commands.ts")).askToEditRules(pi, ctx, current(ctx), request),
  });
}
