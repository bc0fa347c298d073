import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

/** What may follow /lookout. */
export const MANAGING = [
  "setup",
  "setup --no-service",
  "hooks install",
  "hooks status",
  "hooks uninstall",
  "service install",
  "service status",
  "service uninstall",
  "doctor",
  "uninstall",
  "uninstall --purge",
];

/** How to reach Python. `pi-lookout setup` writes it into the loader, and bootstrap.py into its record. */
export interface Installation {
  /** Runs the pi-lookout command; append its arguments. */
  command: string[];
  /** The socket's path as it was at setup. It holds while `pathVariables` do. */
  socket: string;
  pathVariables: Record<string, string>;
}

/** A Python installation that may have yet to be made. */
export interface Environment {
  /** Missing until it is ready. */
  installation?: Installation;
  /** Why it is missing, for the user or the model. */
  obstacle: string;
  /** While one that was there before is brought up to date: settles when that is done, or is proving slow. */
  renewal?: Promise<unknown>;
  /** Makes it, unless that has been tried. Never rejects. */
  prepare(ctx: ExtensionContext): Promise<void>;
}

/** What the extension's parts share. */
export interface Lookout {
  command: string[];
  /** By the user's settings as last read. Every feature is on until they have been. */
  enabled(feature: string): boolean;
}
