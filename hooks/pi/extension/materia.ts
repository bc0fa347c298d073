import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Text } from "@earendil-works/pi-tui";
import type { Lookout } from "./lookout.ts";

const ACTIONS = ["grid", "run", "resume", "list", "show", "prune", "cancel"];

export function registerMateria(pi: ExtensionAPI, lookout: Lookout): void {
  const running = new Set<{ cancel(): void }>();
  pi.registerFlag("materia-config", { description: "The loadout that /materia uses", type: "string" });
  pi.registerEntryRenderer<{ text: string }>("materia", ({ data }, _options, theme) =>
    data ? new Text(theme.fg("muted", data.text), 1, 0) : undefined,
  );
  pi.registerCommand("materia", {
    description: "Plan, build, evaluate and checkpoint: grid | run REQUEST | resume | list | show | prune | cancel",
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
