// Runs HOST under EMULATOR, with this program's arguments and variables. variants.ts defines both paths.
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int count, char **arguments) {
  // QEMU refuses this call before version 9, and the setting outlasts exec. Only a container's agent adopts orphans.
  if (count > 2 && strstr(arguments[1], "/agent.js") && !strstr(arguments[2], "/agent")) prctl(PR_SET_CHILD_SUBREAPER, 1);
  char *command[count + 2];
  command[0] = EMULATOR;
  command[1] = HOST;
  memcpy(command + 2, arguments + 1, (size_t)count * sizeof *arguments);
  execv(EMULATOR, command);
  perror(EMULATOR);
  return 127;
}
