type Method = (fields: Record<string, unknown>, message: string) => void;

/** The part of pino that the runtime uses: fields, then a fixed message. */
export type Logger = Record<"debug" | "info" | "warn" | "error", Method>;
