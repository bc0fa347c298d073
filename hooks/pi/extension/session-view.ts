// What this branch of the session has been told. Derived from its entries, so it is right after /tree, fork and resume.
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Topic } from "./protocol.ts";

export const ENTRY_TYPE = "pi-lookout";

/** What the model last saw of a file. */
export interface Baseline {
  hash: string;
  /** It has seen only a part. The value is whether the file's time then showed an outside change. */
  partial?: { suspect: boolean };
}

/** Stored with each of our messages, or alone when there is nothing to say. */
export interface Details {
  cursor?: string;
  /** Null withdraws a note. */
  told?: Partial<Record<Topic, string | null>>;
  baselines?: Record<string, Baseline>;
  /** When commands ran, in milliseconds. */
  commands?: [number, number];
}

export class SessionView {
  cursor?: string;
  compactedSinceCursor = false;
  startedAt?: number;
  /** The last note of each topic that is still in the model's view. */
  told = new Map<Topic, { text: string | null; entry: string }>();
  baselines = new Map<string, Baseline>();
  commands: [number, number][] = [];
  private order = new Map<string, number>();
  private leaf: string | null = null;

  /** This view brought up to the session's leaf, or a new one if the leaf is on another branch. */
  advanced(session: ExtensionContext["sessionManager"]): SessionView {
    const added: SessionEntry[] = [];
    let id = session.getLeafId();
    while (id !== null && id !== this.leaf) {
      const entry = session.getEntry(id);
      if (entry) added.push(entry);
      id = entry?.parentId ?? null;
    }
    const view = id === this.leaf ? this : new SessionView();
    for (let at = added.length - 1; at >= 0; at--) view.apply(added[at]);
    return view;
  }

  private apply(entry: SessionEntry): void {
    this.leaf = entry.id;
    this.order.set(entry.id, this.order.size);
    if (entry.type === "message") {
      this.startedAt ??= Date.parse(entry.timestamp);
    } else if (entry.type === "custom_message" || entry.type === "custom") {
      const details = entry.type === "custom" ? entry.data : entry.details;
      if (entry.customType === ENTRY_TYPE && details) this.remember(details, entry.id);
    } else if (entry.type === "compaction") {
      this.compactedSinceCursor = true;
      const firstKept = this.order.get(entry.firstKeptEntryId ?? "") ?? Number.POSITIVE_INFINITY;
      for (const [topic, note] of this.told) if ((this.order.get(note.entry) ?? 0) < firstKept) this.told.delete(topic);
    } else if (entry.type === "context_edit") {
      // An older note may now be the last in view. No real note equals this text.
      for (const note of this.told.values()) if (note.entry === entry.targetId) note.text = "edited";
    }
  }

  private remember(details: Details, entry: string): void {
    if (details.cursor) {
      this.cursor = details.cursor;
      this.compactedSinceCursor = false;
    }
    for (const topic in details.told) {
      this.told.set(topic as Topic, { text: details.told[topic as Topic] ?? null, entry });
    }
    for (const path in details.baselines) this.baselines.set(path, details.baselines[path]);
    if (details.commands) this.commands.push(details.commands);
  }
}
