import { generateUnifiedPatch } from "@earendil-works/pi-coding-agent";
import { safeText } from "./text.ts";

const LINES_SHOWN = 80;
const LONGEST_LINE = 300;
/** Diffing takes time by the square of the lines that differ. */
const MOST_LINES_COMPARED = 1000;

/** The hunks from `before` to `after`, cut to a size that is worth a model's reading. */
export function cappedDiff(before: string, after: string): string {
  const [old, now] = [before.split("\n"), after.split("\n")];
  let start = 0;
  while (start < old.length && old[start] === now[start]) start++;
  let end = 0;
  while (end < Math.min(old.length, now.length) - start && old.at(-1 - end) === now.at(-1 - end)) end++;
  const windowed = Math.max(old.length, now.length) - start - end > MOST_LINES_COMPARED;
  const [from, to] = [old, now].map((lines) => (windowed ? lines.slice(0, start + MOST_LINES_COMPARED) : lines));
  const hunks = generateUnifiedPatch("file", from.join("\n"), to.join("\n"), 2)
    .split(/^(?=@@ )/m)
    .slice(1);
  // The last hunk of a window may only show where it was cut.
  const lines = (windowed && hunks.length > 1 ? hunks.slice(0, -1) : hunks).join("").trimEnd().split("\n");
  const shown = lines.slice(0, LINES_SHOWN).map((line) => line.slice(0, LONGEST_LINE));
  const cut = windowed || shown.join("\n") !== lines.join("\n");
  return safeText(shown.join("\n")) + (cut ? "\n[The diff is cut short. Read the file for the rest.]" : "");
}
