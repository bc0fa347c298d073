// What Python and the extension say to each other. See docs/state-and-socket.md.
import type { Feature } from "./lookout.ts";

export const VERSION = "0.1.0";
export const STATE_VERSION = 1;

export interface ToolUse {
  kind: "read" | "edit" | "write" | "talk" | "command" | "other";
  path?: string;
  alias?: string;
  signature?: string;
  command?: string;
  started?: number;
  ended?: number;
}

export interface Turn {
  session: string;
  phase: "prompt" | "before_tools" | "after_tools" | "settle";
  cursor?: string;
  sent?: number;
  tools?: ToolUse[];
  compacted?: boolean;
  resumed?: boolean;
  probe?: string;
  maintainer?: boolean;
}

export type Topic = "git" | "animate";

export interface State {
  version: number;
  generation: number;
  repos: { root: string; error?: string }[];
  notes: Record<Topic, string | null>;
  features_off: Feature[];
  rules: { file: string; count: number };
  triggers: { glob: string; files: string[]; count: number }[];
  problems: string[];
}

export interface Reply {
  error?: string;
  outdated?: boolean;
  generation: number;
  state_file?: string | null;
  state?: State;
  cursor?: string | null;
  notes?: string[];
  alert?: string;
  /** An `until` reminder is open, and has not yet sent the agent back. */
  open?: boolean;
  outside?: boolean;
}
