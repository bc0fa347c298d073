// Where Pi enters after `pi install`. After `pi-lookout setup` it enters through ../loader.js.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type ExtensionAPI, getAgentDir } from "@earendil-works/pi-coding-agent";

/** Release 0.1 cannot say that it is loaded, so it is known by its loader, and by lacking this file. */
function firstReleaseIsLoaded(): boolean {
  if (process.argv.some((word) => word === "-ne" || word === "--no-extensions")) return false;
  try {
    const loader = readFileSync(join(getAgentDir(), "extensions", "pi-lookout.js"), "utf8");
    const extension = JSON.parse(/"extension": (".*")/.exec(loader)?.[1] ?? "");
    return existsSync(extension) && !existsSync(join(dirname(extension), "pi-lookout.ts"));
  } catch {
    return false;
  }
}

function warnAtStart(pi: ExtensionAPI, text: string): void {
  pi.on("session_start", (_event, ctx) => (ctx.hasUI ? ctx.ui.notify(text, "warning") : console.error(text)));
}

export default async function loadPackage(pi: ExtensionAPI): Promise<void> {
  if (firstReleaseIsLoaded()) {
    const remedy = "To change over, run `pi-lookout uninstall`, then /reload and /lookout setup.";
    return warnAtStart(pi, `pi-lookout 0.1 is installed too, so the newer Pi package stays idle. ${remedy}`);
  }
  // Pi exits when an extension fails to load, as ours may in a Pi that is too old.
  try {
    const { start } = await import("./index.ts");
    const { PackageEnvironment } = await import("./package-environment.ts");
    start(pi, new PackageEnvironment());
  } catch (error) {
    const cause = String((error as Error)?.message ?? error).split("\n")[0];
    warnAtStart(pi, `pi-lookout is off: ${cause}. Run \`pi update\` and \`pi update --extensions\`.`);
  }
}
