import { type ExtensionAPI, type ExtensionContext, VERSION as PI_VERSION } from "@earendil-works/pi-coding-agent";
import { Conversation } from "./conversation.ts";
import { registerFileTalk } from "./file-talk.ts";
import type { Installation, Lookout } from "./lookout.ts";
import { registerMateria } from "./materia.ts";
import { registerNotes } from "./notes.ts";
import { withLateRegistration } from "./replaced.ts";
import { ToolWatch } from "./tool-watch.ts";

const OLDEST_PI = "0.87";

export default function piLookout(pi: ExtensionAPI, installation: Installation): void {
  const [major, minor] = `${PI_VERSION}`.split(".").map(Number);
  if (!(major > 0 || minor >= Number(OLDEST_PI.slice(2)))) {
    const message = `pi-lookout is off: it needs Pi ${OLDEST_PI} or newer, and this is ${PI_VERSION}. Run \`pi update\`.`;
    pi.on("session_start", (_event, ctx) => (ctx.hasUI ? ctx.ui.notify(message, "warning") : console.error(message)));
    return;
  }

  let session: { talk: Conversation; tools: ToolWatch } | undefined;
  const lookout: Lookout = {
    command: installation.command,
    enabled: (feature) => !session?.talk.featuresOff.includes(feature),
  };

  function open(ctx: ExtensionContext, reloaded = false) {
    if (!session) {
      const talk = new Conversation(installation, ctx, reloaded);
      session = { talk, tools: new ToolWatch(talk, lookout) };
    }
    return session;
  }

  pi.on("session_start", (event, ctx) => {
    const { talk } = open(ctx, event.reason === "reload");
    // The daemon reads the repository while the person types.
    if (ctx.hasUI) talk.daemon.sync().then(() => session?.talk === talk && talk.absorbState(ctx));
  });
  pi.on("session_shutdown", () => {
    session?.tools.guard.snapshots.flush();
    session?.talk.daemon.end();
    session = undefined;
  });

  // The order counts: the notes' sync reads the settings for the rest, and the animate guard's reason comes first.
  registerNotes(pi, lookout, (ctx, turnEnded) => {
    const { talk, tools } = open(ctx);
    if (turnEnded) tools.turnEnded();
    return talk;
  });
  const late = withLateRegistration(pi);
  registerFileTalk(late, lookout);
  registerMateria(late, lookout);

  // A handler that throws would block the tool.
  pi.on("tool_call", async (event, ctx) => {
    const reason = await open(ctx)
      .tools.called(event, ctx)
      .catch(() => undefined);
    return reason ? { block: true, reason } : undefined;
  });
  pi.on("tool_result", (event, ctx) => open(ctx).tools.finished(event));

  pi.registerCommand("lookout", {
    description: "Show every note that pi-lookout gives the model, and what triggers it",
    handler: async (_request, ctx) => (await import("./commands.ts")).showLookout(pi, ctx, lookout, open(ctx).talk),
  });
  pi.registerCommand("pi-file-change-reminder", {
    description: "Ask Pi to help edit the reminder rules",
    handler: async (request, ctx) => (await import("./commands.ts")).askToEditRules(pi, ctx, open(ctx).talk, request),
  });
}
