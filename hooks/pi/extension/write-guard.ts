// Keeps a `write` from erasing a change that the model has not seen. It works from the session and the disk alone.
import type { ExtensionContext, ToolResultEvent } from "@earendil-works/pi-coding-agent";
import type { Conversation } from "./conversation.ts";
import type { Baseline } from "./session-view.ts";
import { type FileState, hashOf, LARGEST_SNAPSHOT, readState, Snapshots } from "./snapshots.ts";
import { safeLine } from "./text.ts";

/** File times lag the clock by up to a kernel tick. */
const CLOCK_SLACK_MS = 20;
const ADVICE = "Keep what should stay, and write again or use edit. This is not blocked twice for the same change.";

type Edit = { oldText: string; newText: string };

/** Undefined unless each edit matches exactly once. */
function withEdits(content: Buffer, edits: Edit[]): Buffer | undefined {
  const text = content.toString();
  if (text.includes("\r") || !Buffer.from(text).equals(content)) return undefined;
  const places = edits.map((edit) => ({ ...edit, at: text.indexOf(edit.oldText) })).sort((a, b) => b.at - a.at);
  if (places.some(({ at, oldText }) => at < 0 || at !== text.lastIndexOf(oldText))) return undefined;
  let result = text;
  for (const { at, oldText, newText } of places) {
    result = result.slice(0, at) + newText + result.slice(at + oldText.length);
  }
  return result.includes("\r") ? undefined : Buffer.from(result);
}

export class WriteGuard {
  snapshots: Snapshots;
  private talk: Conversation;
  /** Diffs that the model will see with this turn's results. A sibling write has not seen them. */
  private shown = new Map<string, FileState>();
  /** Sibling edits of one file all start from the same content, though the first has moved the baseline on. */
  private editedFrom = new Map<string, string>();

  constructor(talk: Conversation) {
    this.talk = talk;
    this.snapshots = new Snapshots(() => talk.daemon.paths?.snapshots);
  }

  private advance(path: string, state: Pick<FileState, "hash" | "content">, partial?: Baseline["partial"]): void {
    if (state.content && state.hash !== this.talk.view.baselines.get(path)?.hash) {
      this.snapshots.keep(state.hash, state.content);
    }
    this.talk.setBaseline(path, { hash: state.hash, partial });
  }

  /** By its time alone: written during the conversation, while none of its commands ran. */
  private looksChangedFromOutside(file: FileState): boolean {
    const { startedAt, commands } = this.talk.view;
    const inCommand = commands.some(([from, to]) => from <= file.modified && file.modified <= to);
    return startedAt !== undefined && file.modified >= startedAt && file.modified <= Date.now() && !inCommand;
  }

  /** Returns the reason to block, if there is one. */
  async check(ctx: ExtensionContext, path: string, named: string, content: string): Promise<string | undefined> {
    const file = readState(path);
    if (!file || file.content?.equals(Buffer.from(content))) return undefined;
    const baseline = this.talk.view.baselines.get(path);
    const changed = baseline !== undefined && baseline.hash !== file.hash;
    if (!changed) {
      if (baseline && !baseline.partial) return undefined;
      const outside = (await this.talk.sync(ctx, "before_tools", path))?.outside;
      if (!(outside ?? baseline?.partial?.suspect ?? this.looksChangedFromOutside(file))) return undefined;
    }
    this.shown.set(path, file);
    const what = changed
      ? "has changed since you last saw it"
      : "was changed during this conversation while none of your tools ran, and you have not read it";
    const opening = `Not written: ${safeLine(named)} ${what}.`;
    if (!file.content || file.content.includes(0))
      return `${opening} It is too large or not text, so no diff is shown.`;
    const { cappedDiff } = await import("./capped-diff.ts");
    const before = changed ? this.snapshots.get(baseline.hash) : undefined;
    const diff = before
      ? `The change:\n${cappedDiff(before.toString(), file.content.toString())}`
      : `Your write would do this to it:\n${cappedDiff(file.content.toString(), content)}`;
    return `${opening} ${diff}\n${ADVICE}`;
  }

  turnEnded(): void {
    for (const [path, file] of this.shown) {
      this.advance(path, file);
      this.talk.toolFinished({ kind: "read", path, signature: file.signature });
    }
    this.shown.clear();
    this.editedFrom.clear();
  }

  afterRead(path: string, file: FileState, event: ToolResultEvent, started: number): void {
    const first = event.content[0];
    const text = first?.type === "text" ? first.text : "";
    const truncated = (event.details as { truncation?: object } | undefined)?.truncation;
    const stopsEarly = event.input.limit !== undefined && text.endsWith(" to continue.]");
    if (truncated || stopsEarly || Number(event.input.offset ?? 1) > 1) {
      if (!this.talk.view.baselines.has(path))
        this.advance(path, file, { suspect: this.looksChangedFromOutside(file) });
    } else if (file.modified < started - CLOCK_SLACK_MS || file.content?.toString() === text) {
      this.advance(path, file);
    } else {
      // It changed during the read, so only the result says what the model saw.
      this.afterWrite(path, text);
    }
  }

  afterWrite(path: string, text: string): void {
    const content = Buffer.from(text);
    const state = content.length > LARGEST_SNAPSHOT ? readState(path) : { hash: hashOf(content), content };
    if (state) this.advance(path, state);
  }

  /** The baseline takes the model's own edit, and nobody else's change. */
  afterEdit(path: string, before: FileState, after: FileState, edits: Edit[] | undefined): void {
    const known = this.talk.view.baselines.get(path);
    const baseline = known ?? { hash: before.hash, partial: { suspect: this.looksChangedFromOutside(before) } };
    const inStep = baseline.hash === before.hash;
    if (inStep) this.editedFrom.set(path, before.hash);
    const seen = inStep ? before.content : this.snapshots.get(baseline.hash);
    const content = seen && edits && withEdits(seen, edits);
    if (content) this.advance(path, { hash: hashOf(content), content }, baseline.partial);
    else if (this.editedFrom.get(path) === before.hash) this.advance(path, after, baseline.partial);
  }
}
