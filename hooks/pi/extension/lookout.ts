/** What `pi-lookout setup` wrote into the loader. */
export interface Installation {
  /** Runs the pi-lookout command; append its arguments. */
  command: string[];
  /** The paths as they were at setup. They hold while `pathVariables` do. */
  socket: string;
  snapshots: string;
  pathVariables: Record<string, string>;
}

export type Feature =
  | "clock"
  | "environment"
  | "git"
  | "history"
  | "reminders"
  | "outside_changes"
  | "write_guard"
  | "commit_guard"
  | "file_talk"
  | "materia";

/** What the extension's parts share. */
export interface Lookout {
  command: string[];
  /** By the user's settings as last read. Every feature is on until they have been. */
  enabled(feature: Feature): boolean;
}
