import { afterAll } from "vitest";
import { restoreNodes } from "./nodes.ts";

// No file in test/long/nodes/ hands a broken node to the next, even if one of its tests fails.
afterAll(restoreNodes);
