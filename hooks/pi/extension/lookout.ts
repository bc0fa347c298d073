/** What `pi-lookout setup` wrote into the loader. */
export interface Installation {
  /** Runs the pi-lookout command; append its arguments. */
  command: string[];
  /** The socket's path as it was at setup. It holds while `pathVariables` do. */
  socket: string;
  pathVariables: Record<string, string>;
}

/** What the extension's parts share. */
export interface Lookout {
  command: string[];
  /** By the user's settings as last read. Every feature is on until they have been. */
  enabled(feature: string): boolean;
}
