// Loaded by agents/talk/call.py into a maintainer's Pi, whatever is installed or turned off there. Should it fail to load,
// that Pi exits.
import { readFileSync } from "node:fs";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { safeLine } from "./text.ts";
import { namedPath, realPath } from "./tool-paths.ts";

function content(path: string): string | undefined {
  try {
    return readFileSync(path, "latin1");
  } catch {
    return undefined;
  }
}

export default function confineMaintainer(pi: ExtensionAPI): void {
  const { PI_LOOKOUT_MAINTAINS, PI_LOOKOUT_MARKER } = process.env;
  if (!PI_LOOKOUT_MAINTAINS || !PI_LOOKOUT_MARKER) throw new Error("Only `pi-lookout talk` can load this extension.");
  const [file, marker] = [realPath(PI_LOOKOUT_MAINTAINS), realPath(PI_LOOKOUT_MARKER)];
  const seen = new Map([file, marker].map((path) => [path, content(path)]));
  const target = (tool: string, path: unknown, cwd: string) => realPath(namedPath(tool, String(path), cwd));

  pi.on("tool_call", ({ toolName, input }, ctx) => {
    if (toolName !== "edit" && toolName !== "write") return;
    const path = target(toolName, input.path, ctx.cwd);
    if (!seen.has(path)) {
      const reason = `You may change only ${safeLine(file)} and ${safeLine(marker)}. Leave other files to the caller.`;
      return { block: true, reason };
    }
    if (seen.get(path) !== content(path)) {
      return { block: true, reason: `Someone else has just changed ${safeLine(path)}. Read it again first.` };
    }
  });

  pi.on("tool_result", ({ toolName, input, isError, details }, ctx) => {
    if (!["read", "edit", "write"].includes(toolName)) return;
    const path = target(toolName, input.path, ctx.cwd);
    // A failed read counts: it is how the maintainer learns that the file is gone.
    if (seen.has(path) && (toolName === "read" || !isError)) seen.set(path, content(path));
    if (path === file && toolName !== "read") return { details: { ...(details ?? {}), wroteMaintainedFile: true } };
  });
}
