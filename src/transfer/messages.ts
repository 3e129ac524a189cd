import { decodeBody, FrameSplitter, type Message } from "../protocol/frames.ts";

/** Makes a function that takes what the agent sends as it arrives, and returns the messages that it completes. */
export function messageReader<T extends Message>(): (data: Uint8Array) => T[] {
  const splitter = new FrameSplitter();
  return (data) => {
    splitter.add(data);
    const messages: T[] = [];
    for (let body; (body = splitter.next()); ) messages.push(decodeBody<T>(body));
    return messages;
  };
}
