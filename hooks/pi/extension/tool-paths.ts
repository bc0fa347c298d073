// Finds the file that one of Pi's tools would touch. Pi does not export its own resolver.
import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const MOST_LINKS = 40;
const ONE_SPELLING = /^[\w./@+~-]*$/;

function place(path: string, cwd: string): string {
  if (path === "~" || path.startsWith("~/")) return join(homedir(), path.slice(1));
  return path.startsWith("file://") ? fileURLToPath(path) : resolve(cwd, path);
}

/** The spellings that `read` and `edit` try, in their order. */
function spellings(path: string): Set<string> {
  const spaced = path.replace(/[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g, " ");
  return new Set(
    [path, spaced].flatMap((text) => [
      text,
      text.replace(/ (AM|PM)\./gi, "\u202F$1."),
      text.normalize("NFD"),
      text.replaceAll("'", "\u2019"),
      text.normalize("NFD").replaceAll("'", "\u2019"),
    ]),
  );
}

function isEntry(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

/** The absolute path that the tool opens, before any link is followed. Throws on a malformed file URL, as Pi does. */
export function namedPath(tool: string, path: string, cwd: string): string {
  const written = place(path, cwd);
  if (tool === "write" || ONE_SPELLING.test(path)) return written;
  const forms = spellings(path.startsWith("file://") ? written : path);
  return [...forms].map((form) => place(form, cwd)).find(isEntry) ?? written;
}

/** Follows links as opening the file would, dangling ones too. */
export function realPath(path: string, linksLeft = MOST_LINKS): string {
  try {
    return realpathSync.native(path);
  } catch {
    if (dirname(path) === path) return path;
  }
  const folder = realPath(dirname(path), linksLeft);
  const entry = join(folder, basename(path));
  try {
    const target = readlinkSync(entry);
    // Not resolve(): it would cancel ".." against a folder that is itself a link.
    return linksLeft ? realPath(isAbsolute(target) ? target : `${folder}/${target}`, linksLeft - 1) : entry;
  } catch {
    return entry;
  }
}
