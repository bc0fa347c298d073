// /timeline, /undo and /redo, and the offer to put files back when the conversation moves.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Lookout } from "./lookout.ts";

const COMMANDS = {
  timeline: "Browse the recorded changes, and restore files: [PATH...]",
  undo: "Take back what the agent changed for its latest prompt: [PATH...]",
  redo: "Take back the latest undo",
} as const;

export function registerTimeline(pi: ExtensionAPI, lookout: Lookout): void {
  // Imported on first use, since every Pi pays for what is loaded at start-up.
  const load = () => import("./timeline-command.ts");
  for (const action of Object.keys(COMMANDS) as (keyof typeof COMMANDS)[]) {
    pi.registerCommand(action, {
      description: COMMANDS[action],
      handler: async (text, ctx) => (await load()).runTimeline(lookout, ctx, action, text),
    });
  }

  async function offer(ctx: ExtensionContext, from: string | null, to: string | null): Promise<void> {
    if (ctx.hasUI && lookout.enabled("timeline")) await (await load()).offerFiles(lookout, ctx, from, to);
  }
  // After the move, which a summary that fails or is stopped would cancel.
  pi.on("session_tree", (event, ctx) => offer(ctx, event.oldLeafId, event.newLeafId));
  pi.on("session_before_fork", ({ entryId, position }, ctx) => {
    const session = ctx.sessionManager;
    return offer(ctx, session.getLeafId(), position === "at" ? entryId : (session.getEntry(entryId)?.parentId ?? null));
  });
}
