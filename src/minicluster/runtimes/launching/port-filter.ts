/**
 * The control ports of MPI launchers have no authentication, and no setting binds them to one address. This makes a packet
 * filter, in classic BPF, that drops whatever does not come from the loopback or from one of some addresses.
 * `agent/host/port-guard.c` attaches it to a launcher's sockets.
 */

type Instruction = [code: number, skipIfTrue: number, skipIfFalse: number, operand: number];

/** The filter of a TCP socket sees the IP header at this offset. */
const ipHeader = -0x100000;
const mostInstructions = 4096;

const loadByte = (offset: number): Instruction => [0x30, 0, 0, ipHeader + offset];
const loadWord = (offset: number): Instruction => [0x20, 0, 0, ipHeader + offset];
const shiftRight = (bits: number): Instruction => [0x74, 0, 0, bits];
const skipUnless = (value: number, count: number): Instruction => [0x15, 0, count, value];
const skip = (count: number): Instruction => [0x05, 0, 0, count];
const pass: Instruction = [0x06, 0, 0, -1];
const drop: Instruction = [0x06, 0, 0, 0];

function ipv4Word(address: string): number {
  return address.split(".").reduce((word, part) => word * 256 + Number(part), 0);
}

function ipv6Words(address: string): number[] {
  const [head = [], tail = []] = address.split("::").map((part) => part.split(":").filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill("0"), ...tail];
  return [0, 2, 4, 6].map(
    (at) => Number.parseInt(groups[at]!, 16) * 65_536 + Number.parseInt(groups[at + 1]!, 16),
  );
}

/** The filter as the kernel takes it. It is empty if there are too many addresses for one. */
export function portFilter(addresses: string[]): Uint8Array {
  const all = [...new Set([...addresses, "::1"])];
  const forIpv4 = [
    loadWord(12),
    ...all
      .filter((address) => !address.includes(":"))
      .flatMap((address) => [skipUnless(ipv4Word(address), 1), pass]),
    ...[shiftRight(24), skipUnless(127, 1), pass, drop],
  ];
  const forIpv6 = all
    .filter((address) => /^[0-9a-f]*:[0-9a-f:]*$/.test(address))
    .flatMap((address) => [
      ...ipv6Words(address).flatMap((word, at) => [loadWord(8 + 4 * at), skipUnless(word, 7 - 2 * at)]),
      pass,
    ]);
  const program = [
    loadByte(0),
    shiftRight(4),
    skipUnless(6, 1),
    skip(forIpv4.length),
    ...forIpv4,
    ...forIpv6,
    drop,
  ];
  if (program.length > mostInstructions) return new Uint8Array();
  const view = new DataView(new ArrayBuffer(8 * program.length));
  for (const [at, [code, skipIfTrue, skipIfFalse, operand]] of program.entries()) {
    view.setUint16(8 * at, code, true);
    view.setUint8(8 * at + 2, skipIfTrue);
    view.setUint8(8 * at + 3, skipIfFalse);
    view.setUint32(8 * at + 4, operand, true);
  }
  return new Uint8Array(view.buffer);
}
