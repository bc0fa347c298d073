// Keeps `edit` and `write` off animate files and their markers. It asks only the disk, so it is never out of date.
import { readlinkSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { realPath } from "./tool-paths.ts";

const MARKER_FOLDER = ".file_talk";
const MOST_LINKS = 40;

function isFile(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  } catch {
    return false;
  }
}

/** Every name on the way to the file: any of them may be the animate one. */
function names(path: string): string[] {
  const real = realPath(path);
  if (real === path) return [path];
  const found = [real, path];
  try {
    for (let next = path; found.length < MOST_LINKS; ) {
      const folder = realPath(dirname(next));
      const name = join(folder, basename(next));
      found.push(name);
      const target = readlinkSync(name);
      next = isAbsolute(target) ? target : `${folder}/${target}`;
    }
  } catch {
    // The last name is not a link.
  }
  return found;
}

/** The name that is animate, or is a marker, if writing to this absolute path would change one. */
export function protection(path: string): { name: string; is_marker: boolean } | undefined {
  for (const name of names(path)) {
    const folder = dirname(name);
    if (isFile(join(folder, MARKER_FOLDER, basename(name)))) return { name, is_marker: false };
    if (basename(folder) === MARKER_FOLDER && isFile(name)) return { name, is_marker: true };
  }
  return undefined;
}
