/** A client reads lines of at most 1024 bytes. */
const longestMapping = 960;

/** `tasks` tasks in a row on each of `pods` pods in a row. */
type Block = [firstPod: number, pods: number, tasks: number];

/** MPICH numbers the nodes in the order of their first tasks. */
export function podsInOrder(podOfTask: number[]): number[] {
  return [...new Set(podOfTask)];
}

function blocksOf(podOfTask: number[]): Block[] {
  const numbers = new Map(podsInOrder(podOfTask).map((pod, number) => [pod, number]));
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
 * Tells MPICH and Intel MPI which tasks share a pod. A layout that does not fit a line has no mapping, and the tasks then
 * compare host names. MPICH would repeat a mapping that ends early, but Intel MPI would put the rest on the first pod.
 */
export function processMapping(podOfTask: number[]): string | undefined {
  const blocks = blocksOf(podOfTask).map((block) => `(${block.join(",")})`);
  const text = `(vector,${blocks.join(",")})`;
  return text.length <= longestMapping ? text : undefined;
}
