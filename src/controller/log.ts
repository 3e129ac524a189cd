type Method = (fields: Record<string, unknown>, message: string) => void;

/** The part of pino's interface that controllers use. Each method takes fields, and then a fixed message. */
export type Logger = Record<"debug" | "info" | "warn" | "error", Method>;
