// What this branch of the session holds of ours. Derived from its entries, so it is right after /tree, fork and resume.
import { randomUUID } from "node:crypto";
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";

export const ENTRY_TYPE = "pi-lookout";
const LONGEST_PROMPT = 200;

/** Stored with each of our messages, or alone when there is nothing to say. */
export interface Details {
  cursor?: string;
  ifSilent?: string;
  /** This message is the last `ifSilent`. */
  withdrawn?: boolean;
}

/** Names a user message in the timeline. It is the same in every fork. */
export function promptId(entry: SessionEntry): string {
  return `${entry.id}@${entry.timestamp}`;
}

export function textOf(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content.flatMap((part) => (part?.type === "text" ? part.text : [])).join("\n");
}

export class SessionView {
  /** Each view is an agent of its own to Python, since it continues from its own cursor. */
  readonly agent = randomUUID().slice(-12);
  cursor?: string;
  ifSilent = "";
  prompt?: { id: string; text: string };
  /** What has happened since the cursor. */
  since = { compacted: false, removed: false, withdrawn: false };
  /** Our messages that the model can still see, by entry. */
  private cursorsInView = new Map<string, string>();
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

  get inView(): string[] {
    return [...this.cursorsInView.values()];
  }

  private apply(entry: SessionEntry): void {
    this.leaf = entry.id;
    this.order.set(entry.id, this.order.size);
    if (entry.type === "message" && entry.message.role === "user") {
      this.prompt = { id: promptId(entry), text: textOf(entry.message.content).slice(0, LONGEST_PROMPT) };
    } else if ((entry.type === "custom_message" || entry.type === "custom") && entry.customType === ENTRY_TYPE) {
      const details: Details = (entry.type === "custom" ? entry.data : entry.details) ?? {};
      this.remember(details);
      if (details.cursor && entry.type === "custom_message") this.cursorsInView.set(entry.id, details.cursor);
    } else if (entry.type === "compaction") {
      this.since.compacted = this.since.removed = true;
      const firstKept = this.order.get(entry.firstKeptEntryId ?? "") ?? Number.POSITIVE_INFINITY;
      for (const id of this.cursorsInView.keys())
        if ((this.order.get(id) ?? 0) < firstKept) this.cursorsInView.delete(id);
    } else if (entry.type === "context_edit" && this.cursorsInView.delete(entry.targetId)) {
      this.since.removed = true;
    }
  }

  private remember({ cursor, ifSilent, withdrawn }: Details): void {
    if (cursor) {
      this.cursor = cursor;
      this.since = { compacted: false, removed: false, withdrawn: false };
    }
    this.ifSilent = ifSilent ?? this.ifSilent;
    this.since.withdrawn ||= withdrawn === true;
  }
}
