import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Installation, Lookout } from "./lookout.ts";

export default function piLookout(pi: ExtensionAPI, installation: Installation): void {
  const lookout: Lookout = { command: installation.command, enabled: () => true };
  pi.registerCommand("lookout", {
    description: "Show what pi-lookout tells the model",
    handler: async (_arguments, ctx) => ctx.ui.notify(lookout.command.join(" ")),
  });
}
