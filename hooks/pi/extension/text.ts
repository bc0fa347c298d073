// Keeps text from files as text. The same rule as state/text.py, for what the guards say without Python.
const UNSAFE = /(?![\t\n])[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]|<(?=[\s/]*pi-note)/giu;

function escaped(character: string): string {
  const code = character.charCodeAt(0);
  return code < 256 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
}

export function safeText(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(UNSAFE, escaped);
}

export function safeLine(text: string): string {
  return text.replace(UNSAFE, escaped).replaceAll("\n", "\\n").replaceAll("\t", "\\t");
}

export function noteBlock(text: string): string {
  return `<pi-note>\n${text}\n</pi-note>`;
}
