import type { Command, Option } from "commander";
import { pause } from "../kube/backoff.ts";
import type { ConnectionFlags } from "../terminal/options.ts";
import { print } from "../terminal/terminal.ts";

/** Each script asks `muster __complete` with the words so far, and offers files if that prints nothing. */
const scripts = {
  bash: `_muster() {
  local line=\${COMP_LINE:0:COMP_POINT} words
  read -r -a words <<<"$line"
  [[ $line != *' ' ]] || words+=('')
  COMPREPLY=()
  while IFS= read -r line; do COMPREPLY+=("$line"); done < <("$1" __complete -- "\${words[@]:1}" 2>/dev/null)
  [[ \${COMPREPLY[0]-} != *: ]] || compopt -o nospace 2>/dev/null
}
complete -o default -F _muster muster`,
  zsh: `#compdef muster
_muster() {
  local -a found
  found=(\${(f)"$("$words[1]" __complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( ! $#found )); then _files; elif [[ $found[1] == *: ]]; then compadd -S '' -a found; else compadd -a found; fi
}
if [[ $funcstack[1] == _muster ]]; then _muster; else compdef _muster muster; fi`,
  fish: `function __muster_complete
  set -l words (commandline -opc)
  set -l current (commandline -ct)
  set -l found ($words[1] __complete -- $words[2..-1] "$current" 2>/dev/null)
  if set -q found[1]; printf '%s\\n' $found; else; __fish_complete_path "$current"; end
end
complete -c muster -f -a '(__muster_complete)'`,
};

export function completion(shell: keyof typeof scripts): void {
  print(scripts[shell]);
}

const listTimeoutMs = 3000;

/** The names of the work in the cluster that the words so far choose, or of its namespaces. */
async function namesIn(flags: ConnectionFlags, what: "work" | "namespaces"): Promise<string[]> {
  const list = async (): Promise<string[]> => {
    const [{ connect }, { namespaces }, { workResources }] = await Promise.all([
      import("./connection.ts"),
      import("../kube/resources.ts"),
      import("./target.ts"),
    ]);
    const { client, namespace } = connect(flags);
    const lists = (what === "work" ? workResources : [namespaces]).map((kind) =>
      client
        .list(kind, { namespace: what === "work" ? namespace : undefined, metadataOnly: true })
        .catch(() => []),
    );
    return (await Promise.all(lists)).flat().map(({ metadata }) => metadata.name);
  };
  return Promise.race([list().catch(() => []), pause(listTimeoutMs).then(() => [])]);
}

/** The command, flags and operands that the words before the cursor amount to. */
interface Place {
  command: Command;
  flags: Record<string, string | boolean>;
  operands: number;
  /** The option whose value comes next. */
  option?: Option;
}

function placeAfter(program: Command, words: string[]): Place {
  const place: Place = { command: program, flags: {}, operands: 0 };
  for (const word of words) {
    const { command, option: earlier } = place;
    const option = command.options.find(({ short, long }) => word === short || word === long);
    const subcommand = command.commands.find((each) => each.name() === word);
    place.option = !earlier && option?.required ? option : undefined;
    if (earlier) place.flags[earlier.attributeName()] = word;
    else if (option) place.flags[option.attributeName()] = true;
    else if (subcommand) place.command = subcommand;
    else if (!word.startsWith("-")) place.operands++;
  }
  return place;
}

async function candidatesAt({ command, flags, operands, option }: Place, current: string): Promise<string[]> {
  const help = command.createHelp();
  if (option?.long === "--namespace") return namesIn({ ...flags, namespace: undefined }, "namespaces");
  if (option) return option.long === "--into" ? namesIn(flags, "work") : (option.argChoices ?? []);
  if (current.startsWith("-")) return help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  if (command.commands.length > 0) return help.visibleCommands(command).map((each) => each.name());
  const expected = command.registeredArguments;
  const argument = expected[operands] ?? expected.find(({ variadic }) => variadic);
  if (command.name() === "cp" && current) return (await namesIn(flags, "work")).map((name) => `${name}:`);
  return argument?.name() === "name" ? namesIn(flags, "work") : (argument?.argChoices ?? []);
}

/** Prints the completions of the last word, one on each line. */
export async function complete(program: Command, words: string[]): Promise<void> {
  const [before, current = ""] = [words.slice(0, -1), words.at(-1)];
  if (before.includes("--")) return;
  const candidates = await candidatesAt(placeAfter(program, before), current);
  for (const candidate of new Set(candidates)) if (candidate.startsWith(current)) print(candidate);
}
