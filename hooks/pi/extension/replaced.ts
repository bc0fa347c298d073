// Living beside the extensions that this one replaces, while they are still installed.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { type ExtensionAPI, getAgentDir, SettingsManager } from "@earendil-works/pi-coding-agent";

type Sources = Pick<ReturnType<ExtensionAPI["getSettings"]>, "packages" | "extensions">;

export function configuredSources({ packages = [], extensions = [] }: Sources): string[] {
  return [
    ...packages.flatMap((item) => (typeof item === "string" ? item : item.extensions?.length === 0 ? [] : item.source)),
    ...extensions.filter((item) => !/^[-!]/.test(item)),
    ...process.argv.filter((_, at) => ["-e", "--extension"].includes(process.argv[at - 1])),
  ];
}

/** While extensions load, `pi` cannot yet be asked for its settings. */
function materiaIsInstalled(): boolean {
  const settings = SettingsManager.create(process.cwd());
  const folders = [getAgentDir(), ".pi"].map((folder) => join(folder, "extensions")).filter(existsSync);
  return [
    ...[settings.getGlobalSettings(), settings.getProjectSettings()].flatMap(configuredSources),
    ...folders.flatMap((folder) => readdirSync(folder)),
  ].some((source) => source.includes("pi-materia"));
}

/**
 * Pi exits when two extensions register one tool or flag as they load. Registered at the start of the session, the
 * first in Pi's order wins. A flag cannot wait when Pi must parse it or list it.
 */
export function withLateRegistration(pi: ExtensionAPI): ExtensionAPI {
  const later = (register: () => void) => void pi.on("session_start", register);
  return {
    ...pi,
    registerTool: (tool) => later(() => pi.registerTool(tool)),
    registerFlag(name, options) {
      const needed = process.argv.some((word) => [`--${name}`, "--help", "-h"].includes(word.split("=")[0]));
      if (needed && !materiaIsInstalled()) pi.registerFlag(name, options);
      else later(() => pi.registerFlag(name, options));
    },
  };
}
