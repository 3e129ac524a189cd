# shellcheck shell=bash
# The remote shell lets the lead run a command in any pod, with no SSH. Only the lead listens. Each worker keeps one
# connection to it, which carries requests one way and all that they print the other way. These are its lines:
#   worker   NONCE
#   lead     LEAD_ID NONCE SIGNATURE
#   worker   RANK ADDRESS START_TIME SIGNATURE
#   lead     `replaced` if a later pod has that rank. Otherwise "ID SIGNATURE COMMAND" for each request, and `alive`
#            every two seconds. Each of these lines begins with a plus sign.
# Each signature covers the other side's nonce, and that of a request also covers how many came before it.
#
# A runtime's launcher.sh sources this file to use the remote shell. It then defines only
# muster_start_tasks and, if it has anything to check, muster_check_work.
source "$muster_files/environment.sh"
source "$muster_files/signatures.sh"
source "$muster_files/requests.sh"
source "$muster_files/obey.sh"
source "$muster_files/shares.sh"
source "$muster_files/listener.sh"
source "$muster_files/remote-lead.sh"
source "$muster_files/remote-worker.sh"

muster_prepare() {
  :
}

muster_check_work() {
  :
}
