import type { StateAnswer, StateRequest } from "../../protocol/control.ts";
import type { Glance, ListingMessage, WantedFile } from "../../protocol/files.ts";
import type { Container } from "../container.ts";
import { askAgent, connectToAgent } from "../control-socket.ts";
import { exists, makeFolders, namesIn, typeAt, writeAll } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import { exitWith } from "../system/processes.ts";
import { Stream } from "../system/stream.ts";
import { Caller, failingTransfer, TransferFailure } from "./caller.ts";
import { leaveResults, leftListing, rest } from "./left-results.ts";
import { listMatches } from "./listing.ts";
import { type Policy, unpack } from "./place.ts";
import { sendDigest, sendFile } from "./send.ts";
import {
  beforeListing,
  copyPath,
  Draft,
  type InputName,
  Mark,
  piecesOf,
  randomName,
  savedListing,
  saveListing,
  uploadedListing,
  uploadedListings,
} from "./store.ts";
import type { Offer, OfferAnswer, OfferOutcome } from "./supply.ts";

/**
 * The commands of the `agent` program that work on files. Such work may be slow, so it has a process of its own, and
 * never holds up the pod's agent. `protocol/files.ts` lists those that the CLI runs.
 */

type Command = (container: Container, args: string[]) => Promise<void>;
type CallersCommand = (container: Container, args: string[], caller: Caller) => Promise<void>;
type Feed = Parameters<typeof unpack>[2];

const mostNames = 20;

/** A relative path starts in the working directory, which only the pod's agent knows, since a hook may change it. */
async function startFrom({ socketPath }: Container, path: string): Promise<void> {
  if (path.startsWith("/")) return;
  const request: StateRequest = { type: "state" };
  const answer = await (await askAgent<StateAnswer>(socketPath, request))?.receive();
  if (!answer) throw new TransferFailure("the pod's agent does not answer");
  failingTransfer("the working directory is gone", () => host.chdir(answer.state.folder));
}

function enter(folder: string): void {
  failingTransfer(`there is no folder ${folder} that can be entered`, () => host.chdir(folder));
}

async function placeUpload(container: Container, isFirst: boolean, feed: Feed): Promise<void> {
  // A claim may be mounted below a working directory that does not last, and this job may have changed a file on it.
  const policy: Policy = isFirst || container.settings.workingDirLasts ? "refuse" : "keep";
  const listing = uploadedListing(container);
  await unpack(container, { policy, listing }, feed);
  failingTransfer(".muster-jobs", () => new Mark(container, "upload").leave(listing));
}

/** Takes an input from the CLI. An upload is unpacked as it arrives, and needs a copy only if there may be other pods. */
async function store(container: Container, { type: name, seconds }: Offer, caller: Caller): Promise<void> {
  const keeping = <T>(calls: () => T): T =>
    failingTransfer(`its copy in ${container.settings.paths.shared}`, calls);
  const isKept = name === "stdin" || container.settings.maxSize > 1;
  const copy = isKept ? keeping(() => new Draft(copyPath(container, name))) : undefined;
  const feed: Feed = (take) =>
    caller.read((bytes) => {
      keeping(() => copy?.write(bytes));
      take(bytes);
    });
  try {
    await (name === "upload" ? placeUpload(container, seconds === 0, feed) : feed(() => undefined));
    keeping(() => copy?.finish());
  } finally {
    copy?.discard();
  }
}

function offer(name: InputName): CallersCommand {
  return async (container, [seconds], caller) => {
    const request: Offer = { type: name, seconds: Number(seconds) };
    const agent = await askAgent<OfferAnswer, OfferOutcome>(container.socketPath, request);
    const answer = await agent?.receive();
    if (!agent || !answer) throw new TransferFailure(`the pod's agent waits for no ${name}`);
    if (answer.type === "failing") throw new TransferFailure("it cannot store the files", true);
    if (answer.type === "present") return;
    try {
      enter(answer.folder);
      await store(container, request, caller);
      agent.send({ type: "stored" });
    } catch (error) {
      if (!(error instanceof TransferFailure)) throw error;
      agent.send({ type: "failed", message: error.message });
      throw new TransferFailure(error.message, true);
    } finally {
      await agent.end();
    }
  };
}

const put: CallersCommand = async (container, [folder = "."], caller) => {
  await startFrom(container, folder);
  orNothing(() => makeFolders(folder));
  enter(folder);
  const listing = uploadedListing(container, `${Date.now()}-${randomName()}`);
  await unpack(container, { policy: "refuse", listing }, (take) => caller.read(take));
};

function* listingOf(container: Container, patterns: string[]): Generator<ListingMessage> {
  yield { type: "part", part: "matches" };
  yield* listMatches(patterns);
  yield { type: "part", part: "uploaded" };
  for (const path of uploadedListings(container)) yield* savedListing(path);
  yield { type: "part", part: "before" };
  yield* savedListing(beforeListing(container));
}

const list: CallersCommand = async (container, [folder = ".", ...patterns], caller) => {
  await startFrom(container, folder);
  // A folder that is missing has no files, and the work may yet make it.
  if (!exists(folder)) return;
  enter(folder);
  for (const message of listingOf(container, patterns)) await caller.write(message);
};

const listLeft: CallersCommand = async (container, [owner = ""], caller) => {
  const path = leftListing(container, owner);
  if (!exists(path))
    throw new TransferFailure(`${path}, which says what the results are, is gone from the claim`);
  for (const message of savedListing<ListingMessage>(path)) await caller.write(message);
};

function reading(send: (caller: Caller, file: WantedFile) => Promise<void>): CallersCommand {
  return async (container, [folder = "."], caller) => {
    await startFrom(container, folder);
    enter(folder);
    await caller.forEachWanted((file) => send(caller, file));
  };
}

const look: CallersCommand = async (container, [path = "."], caller) => {
  await startFrom(container, path);
  const names = namesIn(path).filter((name) => !name.startsWith("."));
  const isFolder = typeAt(path) === "folder";
  await caller.write<Glance>({ type: "glance", isFolder, names: names.slice(0, mostNames) });
};

/** As `bridge`, but it also exits when the pod's agent ends the connection, so that the CLI learns of that. */
const relay: Command = async ({ socketPath }) => {
  const socket = await connectToAgent(socketPath);
  if (!socket) exitWith(1, "the agent does not answer");
  await Promise.race([socket.copyTo(Stream.reopen(1, "w")), Stream.reopen(0, "r").copyTo(socket)]);
  host.exit(0);
};

function forCaller(command: CallersCommand): Command {
  return (container, args) => Caller.serve((caller) => command(container, args, caller));
}

/** The pod's agent runs such a command in the working directory, and takes its standard output as the cause of a failure. */
function forAgent(command: (container: Container) => Promise<void> | void): Command {
  return async (container) => {
    try {
      await command(container);
    } catch (error) {
      if (!(error instanceof TransferFailure)) throw error;
      writeAll(1, error.message);
      host.exit(1);
    }
    host.exit(0);
  };
}

export const fileCommands = {
  upload: forCaller(offer("upload")),
  stdin: forCaller(offer("stdin")),
  put: forCaller(put),
  list: forCaller(list),
  "list-left": forCaller(listLeft),
  get: forCaller(reading(sendFile)),
  sum: forCaller(reading(sendDigest)),
  look: forCaller(look),
  request: relay,
  rest,
  "leave-results": forAgent((container) =>
    leaveResults(container, listingOf(container, container.settings.download!.patterns)),
  ),
  /** Unpacks the copy of the upload that another pod has given. */
  "place-upload": forAgent((container) =>
    placeUpload(container, false, (take) => {
      for (const bytes of piecesOf(copyPath(container, "upload"))) take(bytes);
    }),
  ),
  /** Describes what the patterns match already, such as the results of an earlier job on the same claim. */
  "note-earlier-files": forAgent((container) =>
    failingTransfer(container.settings.paths.shared, () =>
      saveListing(beforeListing(container), listMatches(container.settings.download!.patterns)),
    ),
  ),
};
