/** A client reads lines of at most 1024 bytes. */
const longestMapping = 960;

/** `tasks` tasks in a row on each of `pods` pods in a row. */
type Block = [firstPod: number, pods: number, tasks: number];

function blocksOf(podOfTask: number[]): Block[] {
  // MPICH expects the nodes to be numbered in the order of their first tasks.
  const numbers = new Map([...new Set(podOfTask)].map((pod, number) => [pod, number]));
  const blocks: Block[] = [];
  for (let start = 0, end = 0; start < podOfTask.length; start = end) {
    while (podOfTask[end] === podOfTask[start]) end++;
    const [pod, last] = [numbers.get(podOfTask[start]!)!, blocks.at(-1)];
    if (last && last[0] + last[1] === pod && last[2] === end - start) last[1]++;
    else blocks.push([pod, 1, end - start]);
  }
  return blocks;
}

/**
 * Tells MPICH which tasks share a pod. It repeats the blocks until every task has its place, so a cyclic layout needs
 * only its first round. A layout too irregular to fit has no mapping, and MPICH then compares host names.
 */
export function processMapping(podOfTask: number[]): string | undefined {
  let [text, covered] = ["", 0];
  const repeats = (pod: number, task: number): boolean => pod === podOfTask[task % covered];
  for (const block of blocksOf(podOfTask)) {
    text += `,(${block.join(",")})`;
    covered += block[1] * block[2];
    if (text.length > longestMapping) break;
    if (podOfTask.every(repeats)) return `(vector${text})`;
  }
  return undefined;
}
