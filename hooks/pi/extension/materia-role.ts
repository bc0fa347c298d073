// Loaded into each role that can write. A cast knows its work from what our extension reports, so where that is not
// installed, this brings it along.
import type { ExtensionAPI, ExtensionContext, SessionStartEvent } from "@earendil-works/pi-coding-agent";

type OnStart = (event: SessionStartEvent, ctx: ExtensionContext) => unknown;

export default function bringLookout(pi: ExtensionAPI): void {
  // Only now can Pi say what else it has loaded.
  pi.on("session_start", async (event, ctx) => {
    if (pi.getCommands().some(({ name, source }) => source === "extension" && /^lookout(:|$)/.test(name))) return;
    const missed: OnStart[] = [];
    const on = (name: string, handler: OnStart) =>
      name === "session_start" ? missed.push(handler) : pi.on(name as "session_start", handler as () => void);
    const { default: piLookout } = await import("./index.ts");
    piLookout({ ...pi, on: on as ExtensionAPI["on"] }, JSON.parse(process.env.PI_LOOKOUT_INSTALLATION ?? ""));
    for (const handler of missed) await handler(event, ctx);
  });
}
