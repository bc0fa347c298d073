// /lookout setup, hooks, service, doctor and uninstall: the shell's commands, for when they are not on the PATH.
import { stripVTControlCharacters } from "node:util";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Lookout, MANAGING } from "./lookout.ts";

function tell(ctx: ExtensionContext, text: string, level: "info" | "warning"): void {
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else console.error(text);
}

export async function manage(pi: ExtensionAPI, lookout: Lookout, ctx: ExtensionContext, text: string): Promise<void> {
  const words = text.split(/\s+/);
  const request = words.join(" ");
  if (!MANAGING.includes(request)) return tell(ctx, `/lookout takes nothing, or: ${MANAGING.join(", ")}.`, "warning");
  if (words[0] === "uninstall") {
    if (ctx.hasUI && !(await ctx.ui.confirm("Remove pi-lookout?", `This runs \`pi-lookout ${request}\`.`))) return;
  }
  const [program, ...leading] = lookout.command;
  const { stdout, stderr, code } = await pi.exec(program, [...leading, ...words], { cwd: ctx.cwd });
  tell(ctx, stripVTControlCharacters(stdout + stderr).trim(), code === 0 ? "info" : "warning");
}
