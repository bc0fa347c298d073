// Loaded by agents/talk/call.py into a maintainer's Pi, whatever is installed or turned off there. It reports the file
// tools to agents/talk/confinement.py. Should it fail to load, that Pi exits; should a handler throw, Pi blocks the tool.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { childRunner } from "./engine.ts";
import { namedPath, realPath } from "./tool-paths.ts";

export default function confineMaintainer(pi: ExtensionAPI): void {
  const runner = childRunner();
  if (!runner) throw new Error("Only `pi-lookout talk` can load this extension.");
  const target = (tool: string, path: unknown, cwd: string) => realPath(namedPath(tool, String(path), cwd));

  pi.on("tool_call", async ({ toolName: tool, input }, ctx) => {
    if (tool !== "edit" && tool !== "write") return;
    const reason = await runner.ask({ tool, path: target(tool, input.path, ctx.cwd), input });
    if (reason) return { block: true, reason };
  });

  pi.on("tool_result", async ({ toolName: tool, input, isError }, ctx) => {
    if (!["read", "edit", "write"].includes(tool)) return;
    await runner.ask({ tool, path: target(tool, input.path, ctx.cwd), failed: isError });
  });
}
