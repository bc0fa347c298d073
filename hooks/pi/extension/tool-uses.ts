// Describes Pi's tool calls in Python's terms. Another extension may give a tool of the same name any arguments.
import { createHash } from "node:crypto";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { ToolUse } from "./protocol.ts";
import { textOf } from "./session-view.ts";
import { namedPath, realPath } from "./tool-paths.ts";

/** A request must stay under the socket's limit. Python treats what is left out as unknown. */
const LONGEST_TEXT = 128 * 1024;
const MOST_EARLIER = 5000;
const LOOKS_ONLY = new Set(["grep", "find", "ls"]);
const FILE_TOOLS = new Map<string, ToolUse["kind"]>([
  ["read", "read"],
  ["edit", "edit"],
  ["write", "write"],
  ["file_talk", "talk"],
]);
const KNOWN_ARGUMENTS = new Set(["path", "content", "edits"]);

type Input = Record<string, unknown>;
export interface Result {
  content: unknown;
  details?: unknown;
  isError: boolean;
}

/** As git names a blob. */
function digestOf(text: string): string {
  const bytes = Buffer.from(text);
  return createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
}

function editsOf(edits: unknown): ToolUse["edits"] {
  if (!Array.isArray(edits)) return undefined;
  const pairs = edits.map((edit) => ({ old: edit?.oldText, new: edit?.newText }));
  const areText = pairs.every((pair) => typeof pair.old === "string" && typeof pair.new === "string");
  return areText && JSON.stringify(pairs).length <= LONGEST_TEXT ? pairs : undefined;
}

/** Undefined for a call that can neither change a file nor show a whole one. */
export function describeCall(name: string, input: Input, cwd: string): ToolUse | undefined {
  if (LOOKS_ONLY.has(name)) return undefined;
  const { path, command, content } = input;
  const kind = FILE_TOOLS.get(name);
  if (!kind || typeof path !== "string" || path.includes("\0")) {
    const isShell = name === "bash" && typeof command === "string" && command.length <= LONGEST_TEXT;
    return isShell ? { kind: "command", command } : { kind: "other", command: name };
  }
  const named = namedPath(name, path, cwd);
  const real = realPath(named);
  const hasMore = kind !== "read" && kind !== "talk" && Object.keys(input).some((key) => !KNOWN_ARGUMENTS.has(key));
  return {
    kind,
    open_ended: hasMore || undefined,
    // Node writes half of a surrogate pair in a name as U+FFFD.
    path: Buffer.from(real).toString(),
    alias: named === real ? undefined : Buffer.from(named).toString(),
    digest: kind === "write" && typeof content === "string" ? digestOf(content) : undefined,
    edits: kind === "edit" ? editsOf(input.edits) : undefined,
  };
}

function isAsLongAsFile(text: string, use: ToolUse): boolean {
  return text.length <= LONGEST_TEXT && use.signature?.endsWith(`:${Buffer.byteLength(text)}`) === true;
}

export function addResult(use: ToolUse, input: Input, result: Result): void {
  use.failed = result.isError || undefined;
  if (use.kind === "read") {
    const text = textOf(result.content);
    const isTruncated = (result.details as { truncation?: object } | undefined)?.truncation;
    const stopsEarly = input.limit !== undefined && text.endsWith(" to continue.]");
    use.whole = !(isTruncated || stopsEarly || Number(input.offset ?? 1) > 1);
    use.digest = digestOf(text);
    use.exact = isAsLongAsFile(text, use);
  } else if (use.kind === "write") {
    use.exact = typeof input.content === "string" && isAsLongAsFile(input.content, use);
  } else if (!use.path && !use.nested) {
    use.output = textOf(result.content).slice(0, LONGEST_TEXT);
  }
}

/** The last successful call on each file in this branch, from which Python rebuilds a memory that it has lost. */
export function earlierUses(ctx: ExtensionContext): ToolUse[] {
  const inputs = new Map<string, Input>();
  const uses = new Map<string, ToolUse>();
  for (const entry of ctx.sessionManager.getBranch()) {
    const message = entry.type === "message" ? entry.message : undefined;
    if (message?.role === "assistant") {
      for (const part of message.content) if (part.type === "toolCall") inputs.set(part.id, part.arguments);
    } else if (message?.role === "toolResult" && !message.isError && FILE_TOOLS.has(message.toolName)) {
      const input = inputs.get(message.toolCallId) ?? {};
      const use = describeCall(message.toolName, input, ctx.cwd);
      if (!use?.path || use.kind === "talk") continue;
      addResult(use, input, message);
      uses.set(use.path, { kind: use.kind, path: use.path, digest: use.digest, whole: use.whole });
    }
  }
  return [...uses.values()].slice(-MOST_EARLIER);
}
