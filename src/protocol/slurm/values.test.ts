import { expect, it } from "vitest";
import { UsageError } from "./options.ts";
import * as values from "./values.ts";

it.each([
  ["parseCount", "2k", 2048],
  ["parseNodeRange", "2-4", { least: 2, most: 4 }],
  ["parseMebibytes", "4000", 4000],
  ["parseMebibytes", "2gb", 2048],
  ["parseMebibytes", "1500K", 2],
  ["parseMebibytes", "1T", 2 ** 20],
  ["parseTimeLimit", "90", 5400],
  ["parseTimeLimit", "1:01", 120],
  ["parseTimeLimit", "1:00:00", 3600],
  ["parseTimeLimit", "1-2", 93_600],
  ["parseTimeLimit", "0-0:30", 1800],
  ["parseTimeLimit", "0", undefined],
  ["parseTimeLimit", "UNLIMITED", undefined],
  ["parseSignal", "B:sigusr1@90", { name: "SIGUSR1", seconds: 90, batchShell: true }],
  ["parseSignal", "15", { name: "SIGTERM", seconds: 60 }],
  ["parseGpus", "a100:2,v100:1", 3],
  ["parseGres", "gpu", { gpus: 1, others: [] }],
  ["parseGres", "gpu:1g.5gb", { gpus: 1, others: [] }],
  ["parseGres", "gres/gpu:v100:2,nvme:10", { gpus: 2, others: ["nvme"] }],
  [
    "parseExport",
    'ALL,A,"B=1,2"',
    {
      isAll: true,
      named: [
        ["A", undefined],
        ["B", "1,2"],
      ],
    },
  ],
  ["parseIndexes", "9,0-6:3,3", [0, 3, 6, 9]],
])("%s reads %s", (reader, text, expected) => expect(values[reader](text)).toEqual(expected));

it.each([
  ["parseCount", "0"],
  ["parseNodeRange", "4-2"],
  ["parseMebibytes", "1.5G"],
  ["parseTimeLimit", "1:00:00:00"],
  ["parseSignal", "NONE"],
  ["parseGres", "gpu:"],
  ["parseGres", "gpu:$N"],
  ["parseIndexes", "3-1"],
  ["parseIndexes", "0-999999999"],
])("%s refuses %s", (reader, text) => expect(() => values[reader](text)).toThrow(UsageError));
