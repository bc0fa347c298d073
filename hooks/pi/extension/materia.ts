import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Lookout } from "./lookout.ts";

const ACTIONS = ["grid", "run", "resume", "list", "show", "cancel"];

export function registerMateria(pi: ExtensionAPI, lookout: Lookout): void {
  const running = new Set<AbortController>();
  pi.registerFlag("materia-config", { description: "The loadout that /materia uses", type: "string" });
  pi.registerCommand("materia", {
    description: "Plan, build, evaluate and checkpoint: grid | run REQUEST | resume [CAST] | list | show CAST | cancel",
    // With a whole word on offer, Enter would only accept it.
    getArgumentCompletions: (prefix) =>
      ACTIONS.filter((action) => action !== prefix && action.startsWith(prefix)).map((value) => ({
        value,
        label: value,
      })),
    // Imported on first use, since every Pi pays for what is loaded at start-up.
    handler: async (text, ctx) => (await import("./materia-command.ts")).runMateria(pi, lookout, ctx, text, running),
  });
}
