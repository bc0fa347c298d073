// Keeps `edit` and `write` off animate files and their markers. It asks only the disk, so it is never out of date.
import { readlinkSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Lookout } from "./lookout.ts";
import { safeLine } from "./text.ts";
import { namedPath, realPath } from "./tool-paths.ts";

export const TOOL = "file_talk";
const MARKER_FOLDER = ".file_talk";
const MOST_LINKS = 40;

function isFile(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  } catch {
    return false;
  }
}

/** Every name on the way to the file: any of them may be the animate one. */
function names(path: string): string[] {
  const real = realPath(path);
  if (real === path) return [path];
  const found = [real, path];
  try {
    for (let next = path; found.length < MOST_LINKS; ) {
      const folder = realPath(dirname(next));
      const name = join(folder, basename(next));
      found.push(name);
      const target = readlinkSync(name);
      next = isAbsolute(target) ? target : `${folder}/${target}`;
    }
  } catch {
    // The last name is not a link.
  }
  return found;
}

/** Why the agent may not write to this absolute path, and which file's maintainer can. */
export function protection(path: string): { file: string; cause: string } | undefined {
  for (const name of names(path)) {
    const [folder, base] = [dirname(name), basename(name)];
    if (isFile(join(folder, MARKER_FOLDER, base))) {
      return { file: name, cause: `${safeLine(name)} is animate: only its maintainer may change it.` };
    }
    if (basename(folder) === MARKER_FOLDER && isFile(name)) {
      const cause = `${safeLine(name)} is the marker of an animate file: only that file's maintainer may change it.`;
      return { file: join(dirname(folder), base), cause };
    }
  }
  return undefined;
}

export function registerGuard(pi: ExtensionAPI, lookout: Lookout): void {
  pi.on("tool_call", ({ toolName, input }, ctx) => {
    if ((toolName !== "edit" && toolName !== "write") || !lookout.enabled(TOOL)) return;
    const found = protection(namedPath(toolName, String(input.path), ctx.cwd));
    if (!found) return;
    const route = pi.getActiveTools().includes(TOOL)
      ? "Call the file_talk tool"
      : "The file_talk tool is off here, so run `pi-lookout talk PATH --request TEXT --reason TEXT`";
    return {
      block: true,
      reason: `${found.cause} ${route} with the path ${safeLine(found.file)}, your request and your reason.`,
    };
  });
}
