import { expect, it } from "vitest";
import { listPrograms } from "./programs.ts";

it.each([
  [["lmp", "-in", "in.lj"], "lmp"],
  [["env", "A=1", "nice", "-n", "5", "lmp"], "lmp"],
  [["python3", "-m", "torch.distributed.run", "train.py"], "torch.distributed.run"],
  [["ls", "torchrun"], "ls"],
  [["bash", "-ec", "cd x && A=1 exec lmp \\\n -in y | tee z"], "bash cd lmp tee"],
  [["bash", "-c", "# torchrun a\necho use torchrun # or; mpirun\nif x; then y; fi"], "bash echo x y fi"],
])("the programs of %j are %j", (words, programs) => {
  expect(listPrograms(words, () => undefined).names.join(" ")).toBe(programs);
});
