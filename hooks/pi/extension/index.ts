import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Conversation } from "./conversation.ts";
import { registerFileTalk } from "./file-talk.ts";
import type { Installation, Lookout } from "./lookout.ts";
import { registerMateria } from "./materia.ts";
import { registerNotes } from "./notes.ts";
import { withLateRegistration } from "./replaced.ts";
import { registerTimeline } from "./timeline.ts";
import { toolCalled, toolFinished } from "./tool-watch.ts";

export default function piLookout(pi: ExtensionAPI, installation: Installation): void {
  let conversation: Conversation | undefined;
  const lookout: Lookout = {
    command: installation.command,
    enabled: (feature) => conversation?.isOn(feature) ?? true,
  };

  function current(ctx: ExtensionContext, reloaded = false): Conversation {
    conversation ??= new Conversation(installation, ctx, reloaded);
    return conversation;
  }

  pi.on("session_start", (event, ctx) => {
    const opened = current(ctx, event.reason === "reload");
    // The daemon reads the repository while the person types. The session may be over when it answers.
    if (ctx.hasUI) opened.prepare(ctx).catch(() => {});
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
    const reason = await toolCalled(pi, current(ctx), event, ctx).catch(() => undefined);
    return reason ? { block: true, reason } : undefined;
  });
  pi.on("tool_result", (event, ctx) => toolFinished(current(ctx), event));
  // A call that another extension has blocked gets no result.
  pi.on("tool_execution_end", (event) => void conversation?.running.delete(event.toolCallId));

  pi.registerCommand("lookout", {
    description: "Show the notes that pi-lookout has given the model, and the open reminders",
    handler: async (_request, ctx) => (await import("./commands.ts")).showLookout(pi, ctx, current(ctx)),
  });
  pi.registerCommand("pi-file-change-reminder", {
    description: "Ask Pi to help edit the reminder rules",
    handler: async (request, ctx) => (await import("./commands.ts")).askToEditRules(pi, ctx, current(ctx), request),
  });
}
