import { markQuotes, restoreQuotes, splitWords } from "../../../src/agent/hooks/words.ts";
import { nameMatcher } from "../../../src/agent/system/patterns.ts";
import { bytesOf, textOf } from "../../../src/protocol/bytes.ts";
import { decodeBody, FrameSplitter, ProtocolError } from "../../../src/protocol/frames.ts";
import { parseLineIndex } from "../../../src/protocol/line-index.ts";
import { formatNotice, parseNotice } from "../../../src/protocol/notice.ts";
import { formatReport, parseReport } from "../../../src/protocol/report.ts";

/** The decoders, as functions of byte strings whose results are JSON. They run in Node and on the host alike. */
export const decoders = {
  /** The messages in a stream that arrives in pieces of these sizes, and then `refused` if the rest is no frame. */
  frames(stream, sizes) {
    const [splitter, bytes, messages] = [new FrameSplitter(4096), bytesOf(stream), []];
    try {
      for (let [at, turn] = [0, 0]; at < bytes.length; turn++) {
        splitter.add(bytes.subarray(at, (at += sizes[turn % sizes.length])));
        for (let body; (body = splitter.next()); ) {
          const message = decodeBody(body);
          messages.push({ ...message, bytes: textOf(message.bytes) });
        }
      }
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      messages.push("refused");
    }
    return messages;
  },
  report: (text) => [parseReport(text), formatReport(parseReport(text))],
  notice: (text) => [parseNotice(text) ?? {}, formatNotice(parseNotice(text) ?? {})],
  lineIndex: parseLineIndex,
  words: (text) => splitWords(restoreQuotes(markQuotes(text)), () => []),
  pattern: (pattern, names) => names.filter(nameMatcher(pattern)),
};
