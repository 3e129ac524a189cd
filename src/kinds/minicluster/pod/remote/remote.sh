# shellcheck shell=bash
# A runtime's launcher.sh sources this file to use the remote shell, which signing.sh describes. It then defines only
# muster_start_tasks and, if it has anything to check, muster_check_work.
source "$muster_files/environment.sh"
source "$muster_files/signing.sh"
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
