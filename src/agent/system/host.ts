/**
 * What the C host in `../host` gives a script. Strings are byte strings (see `protocol/bytes.ts`). A system call that
 * fails throws a `SystemError`.
 */

export interface SystemError extends Error {
  errno: number;
}

export const errno = {
  ENOENT: 2,
  ENOEXEC: 8,
  EACCES: 13,
  EEXIST: 17,
  EXDEV: 18,
  ENOTDIR: 20,
  ENOSPC: 28,
  EPIPE: 32,
  EAFNOSUPPORT: 97,
  ECONNREFUSED: 111,
  EDQUOT: 122,
};

export function isSystemError(error: unknown, ...numbers: number[]): error is SystemError {
  const number = (error as Partial<SystemError> | undefined)?.errno;
  return number !== undefined && (numbers.length === 0 || numbers.includes(number));
}

/** The result of some system calls, or nothing if one of them fails. */
export function orNothing<T>(calls: () => T): T | undefined {
  try {
    return calls();
  } catch (error) {
    if (!isSystemError(error)) throw error;
    return undefined;
  }
}

export interface Program {
  path: string;
  args: string[];
  /** Each entry is `NAME=value`. */
  environment: string[];
  /** The name of one more variable, which holds the program's process id. It may be empty. */
  pidVariable: string;
  folder: string;
  umask: number;
  limits: [number, number][];
  /** Each pair is a descriptor of the program, and the descriptor of this process that it becomes a copy of. */
  descriptors: [number, number][];
  /** Whether it leads a new session, which has no terminal, and which no other group's signal reaches. */
  hasOwnSession: boolean;
}

export interface FileStatus {
  mode: number;
  size: number;
  device: number;
  inode: string;
  /** Seconds since the epoch, with nine decimals. */
  modifiedAt: string;
  changedAt: string;
}

interface Host {
  /** The arguments after the script's path, and the variables as `NAME=value`. */
  readonly args: string[];
  readonly environment: string[];
  /** The script sets these. `onIdle` is called whenever no promise has work left. */
  onIdle(): void;
  onRejection(promise: Promise<unknown>, reason: unknown, isHandled: boolean): void;

  /** Starts a program with the default action for every signal, and returns its process id. */
  spawn(program: Program): number;
  exec(program: Program): never;
  /** The id and the exit code of a child that has ended. A signal gives 128 and its number. The peak is its `ru_maxrss`. */
  reap(): [pid: number, code: number, wasSignalled: 0 | 1, peakBytes: number] | undefined;
  kill(pid: number, signal: number): boolean;
  /**
   * Pauses these threads for an instant, and gives for each the address of its next instruction, and then the words at the
   * top of its stack. A thread that may not be traced, or does not pause in that many milliseconds, has none.
   */
  glanceAt(threads: number[], milliseconds: number): number[][];
  /** Blocks these signals, and returns a `signalfd` for them. */
  catchSignals(signals: number[]): number;
  /** Makes this process the parent of any descendant whose own parent ends. */
  adoptOrphans(): void;
  limits(): [number, number][];
  setLimit(resource: number, limits: [number, number]): void;
  identity(): [pid: number, parent: number, user: number, umask: number];
  /** Milliseconds on a clock that never jumps. */
  now(): number;
  exit(code: number): never;

  /** The flags are letters: `r`ead, `w`rite, `c`reate, e`x`clusive, `t`runcate, `a`ppend and `n`on-blocking. */
  open(path: string, flags: string, mode?: number): number;
  close(descriptor: number): void;
  /** Reads up to 256 KiB. The result is empty at the end, and unset if the read would block. */
  read(descriptor: number, size: number, position?: number): Uint8Array | undefined;
  /** Returns how many bytes were written, which is 0 if the write would block. */
  write(descriptor: number, bytes: Uint8Array): number;
  pipe(): [readEnd: number, writeEnd: number];
  /** How many bytes a pipe holds, asked at either end. */
  unread(descriptor: number): number;
  resizePipe(descriptor: number, size: number): void;
  setBlocking(descriptor: number, isBlocking: boolean): void;
  stat(pathOrDescriptor: string | number, isOfLinkItself?: boolean): FileStatus;
  readdir(path: string): string[];
  readlink(path: string): string;
  realpath(path: string): string;
  setModifiedAt(path: string, seconds: number, nanoseconds: number): void;
  /** These two ask about, and write to the disk, the whole file system that holds the path. */
  freeBytes(path: string): number;
  syncFileSystem(path: string): void;
  /** The mode is a sum of 4 to read, 2 to write and 1 to execute. With 0 it asks whether the path exists. */
  access(path: string, mode: number): boolean;
  mkdir(path: string, mode: number): void;
  mkfifo(path: string, mode: number): void;
  symlink(target: string, path: string): void;
  chmod(path: string, mode: number): void;
  rename(from: string, to: string): void;
  /** Removes a file, a link or an empty folder. */
  remove(path: string): void;
  chdir(path: string): void;

  /** The address is numeric. With no port it is the path of a Unix socket. */
  listen(address: string, port?: number): number;
  /** Two Unix sockets that are connected to each other. Unlike the others, they block. */
  socketPair(): [number, number];
  /** The port that a socket is bound to. The kernel picks one for a socket that listens on port 0. */
  portOf(descriptor: number): number;
  /** Begins to connect. Once the socket is writable, `checkConnection` throws if that has failed. */
  connect(address: string, port?: number): number;
  checkConnection(descriptor: number): void;
  accept(descriptor: number): number | undefined;
  /** A name's addresses. This blocks until DNS has answered. */
  resolve(name: string): string[];
  /** The addresses of one network interface, or of all. */
  addressesOf(networkInterface?: string): string[];
  /** Makes an epoll descriptor. It is readable while it has events to report. */
  poller(): number;
  /** Asks for one report of these epoll events. It returns false for a file, which is always ready. */
  watch(poller: number, descriptor: number, events: number): boolean;
  /** Waits for at most that many milliseconds. */
  awaitEvents(poller: number, timeout: number): [descriptor: number, events: number][];

  textOf(this: void, bytes: Uint8Array): string;
  bytesOf(this: void, text: string): Uint8Array;
  count(bytes: Uint8Array, byte: number): number;
  crc32(bytes: Uint8Array): number;
  /** Compresses with raw DEFLATE. */
  deflate(bytes: Uint8Array): Uint8Array;
  /** The digest of the next `size` bytes of a file. */
  sha256(descriptor: number, size: number): Uint8Array;
  /** 32 bytes from HKDF with SHA-256. */
  deriveKey(secret: Uint8Array, salt: Uint8Array, purpose: Uint8Array): Uint8Array;
  /** ChaCha20-Poly1305, in place. The record's last 16 bytes are for its tag, and its serial number is its nonce. */
  seal(key: Uint8Array, serial: number, record: Uint8Array): void;
  unseal(key: Uint8Array, serial: number, record: Uint8Array): boolean;
}

export const { host } = globalThis as unknown as { host: Host };
