// What Python and the extension say to each other. state/protocol.py explains each field.
export const VERSION = "0.2.0";

export interface ToolUse {
  kind: "read" | "edit" | "write" | "talk" | "command" | "other";
  id?: string;
  path?: string;
  alias?: string;
  command?: string;
  digest?: string;
  edits?: { old: string; new: string }[];
  protection?: { name: string; is_marker: boolean; can_talk: boolean };
  open_ended?: boolean;
  nested?: boolean;
  started?: number;
  ended?: number;
  failed?: boolean;
  whole?: boolean;
  exact?: boolean;
  signature?: string;
  output?: string;
  reported?: boolean;
}

export interface Host {
  system: string;
  architecture: string;
  shell: string;
  cwd: string;
}

export interface Turn {
  session: string;
  phase: "prompt" | "before_tools" | "after_tools" | "settle";
  agent: string;
  pid: number;
  on_behalf_of?: string;
  cursor?: string;
  prompt?: { id: string; text: string };
  starting?: ToolUse;
  running?: string[];
  tools?: ToolUse[];
  earlier?: ToolUse[];
  in_view?: string[];
  compacted?: boolean;
  withdrawn?: boolean;
  resumed?: boolean;
  clock?: { local: string; utc: string };
  host?: Host;
  headless?: boolean;
  maintainer?: boolean;
  held?: Record<string, string>;
}

export interface Reply {
  error?: string;
  /** With `error`: the daemon is well, and may not read this folder. */
  denied?: boolean;
  /** Why pi-lookout does not work in this Pi. */
  off?: string;
  /** Not yet the answer. */
  waiting?: string;
  cursor?: string;
  message?: string;
  introduction?: string;
  block?: string;
  if_silent?: string;
  alerts?: { text: string; level: "info" | "warning" }[];
  problems?: string[];
  footer?: string;
  features_off?: string[];
  may_send_back?: boolean;
  wants_earlier?: boolean;
  held?: Record<string, string>;
  sections?: { title: string; lines: string[] }[];
  warnings?: string[];
}
