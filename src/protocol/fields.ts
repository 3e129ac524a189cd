/** Reports and notices are lists of `NAME=value` fields. */

/** How one field is written and read. */
export interface FieldFormat<T> {
  write(value: T): string;
  read(text: string): T | undefined;
}

export const countFormat: FieldFormat<number> = {
  write: (value) => String(Math.floor(value)),
  read: (text) => (/^\d{1,15}$/.test(text) ? Number(text) : undefined),
};

/** The name and the value of `NAME=value`. */
export function splitAssignment(text: string): [string, string] {
  const at = text.indexOf("=");
  return at < 0 ? [text, ""] : [text.slice(0, at), text.slice(at + 1)];
}

/** A `NAME=value` text for each field that has a value, in the order of the formats. */
export function writeFields(fieldFormats: Record<string, FieldFormat<unknown>>, fields: object): string[] {
  return Object.entries(fieldFormats).flatMap(([name, format]) => {
    const value = (fields as Record<string, unknown>)[name];
    const text = value === undefined ? "" : format.write(value);
    return text ? [`${name}=${text}`] : [];
  });
}

/** The fields that can be read from some `NAME=value` texts. */
export function readFields(fieldFormats: Record<string, FieldFormat<unknown>>, texts: string[]): object {
  const fields = texts.map(splitAssignment).flatMap(([name, text]) => {
    const value = Object.hasOwn(fieldFormats, name) ? fieldFormats[name]!.read(text) : undefined;
    return value === undefined ? [] : [[name, value] as const];
  });
  return Object.fromEntries(fields);
}
