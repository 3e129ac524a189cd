/** The fields of a main container whose tasks run this bash script as it is written, in the shared folder. */
export function running(site, script, name = "work") {
  site.write(`${name}.sh`, `cd /shared\n${script}\n`);
  return { command: `bash /shared/${name}.sh`, volumes: site.volumes };
}
