import { expect, it } from "vitest";
import { localCluster } from "../support/local-pod.ts";

/** Runs a script in the lead of three pods, of which the others end at once. It resolves with the lead's result and its pod. */
async function runInLead(script) {
  const main = { commands: { rawScript: `[ "$MUSTER_POD" = 0 ] || exit 0\n${script}` } };
  const spec = { size: 3, network: { hostNames: ["boss,node-[1-2]", "front"] }, logging: { quiet: true } };
  const start = await localCluster(main, spec);
  const [lead] = [0, 1, 2].map((index) => start(index));
  return { ...(await lead.done), lead };
}

it("each pod knows itself by its first name, and every name is in the hosts file in each of DNS's forms", async () => {
  const { log, lead } = await runInLead(
    'echo "$HOSTNAME $(hostname) $(hostname -s)"; ssh node-2 \'echo "$HOSTNAME"\'',
  );
  expect(log).toBe("boss boss boss\nnode-2\n");
  const names = ["boss", "front", "c-0", "node-2", "node-2.c", "node-2.c.default.svc", "node-1.default.svc"];
  expect(lead.read("hosts").split(/\s+/)).toEqual(expect.arrayContaining(names));
});

it("ssh takes OpenSSH's options and every name of a pod, and gives the command's exit code", async () => {
  const { log } = await runInLead(`
    ssh -o StrictHostKeyChecking=no -qp 2222 -i key root@node-1.c.default.svc -oBatchMode=yes 'echo $MUSTER_POD'
    ssh -- c-2 echo -n '$MUSTER_POD' ';' echo; ssh front '[[ $MUSTER_POD == 0 ]] && exit 7'; echo $?
    cd /; [ "$(ssh node-1 pwd)" = "$HOME" ] && echo home`);
  expect(log).toBe("1\n2\n7\nhome\n");
});

it("bash reads ~/.bashrc before the command of an ssh, as under sshd", async () => {
  const { log } = await runInLead("mkdir h; echo WORD=read >h/.bashrc; HOME=$PWD/h ssh node-1 'echo $WORD'");
  expect(log).toBe("read\n");
});

it("ssh carries input and output whole, however much there is", async () => {
  const { log } = await runInLead(`
    seq 2000000 | cksum; seq 2000000 | ssh node-1 cksum; ssh -n node-2 seq 2000000 | (sleep 2; cksum)
    echo 'echo read $MUSTER_POD' | ssh node-2; yes | ssh node-1 head -1; echo unread | ssh -n node-1 cat`);
  const [sum, ...others] = log.trim().split("\n");
  expect(others).toEqual([sum, sum, "read 2", "y"]);
});

it("a command that reads no input holds up no other in its pod", async () => {
  const { log } = await runInLead(
    "yes | ssh node-1 sleep 60 & sleep 0.5; echo through | ssh node-1 cat; kill $!",
  );
  expect(log).toBe("through\n");
});

it("another host is left to the image's own ssh", async () => {
  const { log } = await runInLead(`
    mkdir bin; printf '#!/bin/sh\\necho own "$@"\\n' >bin/ssh; chmod +x bin/ssh
    PATH=$MUSTER_PATH:$PWD/bin ssh -p 22 node-1.example.com date`);
  expect(log).toBe("own -p 22 node-1.example.com date\n");
});

it("what ssh cannot do between the pods is refused by name", async () => {
  const { log } = await runInLead(
    "ssh -L 80:localhost:80 node-1 true; echo $?; ssh -n node-1 ssh node-2 true; echo $?",
  );
  expect(log).toMatch(/forwards no ports.*\n255\n.*it works in the lead.*\n255\n$/);
});
