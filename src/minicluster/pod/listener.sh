# shellcheck shell=bash
# Bash can connect to a port but cannot listen on one, so a pod borrows that from Perl or Python. Each program takes
# an address, a port and a command, and runs the command with each connection as its standard input.

# shellcheck disable=SC2016
muster_perl_listener='use Socket;
my ($address, $port, @command) = @ARGV;
$SIG{CHLD} = "IGNORE";
socket(my $server, PF_INET, SOCK_STREAM, 0);
setsockopt($server, SOL_SOCKET, SO_REUSEADDR, 1);
bind($server, sockaddr_in($port, inet_aton($address))) && listen($server, 4096) or die "port $port: $!\n";
while (1) { accept(my $peer, $server) or next; next if fork // 1; open(STDIN, "<&", $peer); exec @command or exit }'

muster_python_listener='import signal, socket, subprocess, sys
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
server = socket.socket()
server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
server.bind((sys.argv[1], int(sys.argv[2])))
server.listen(4096)
while True: peer = server.accept()[0]; subprocess.Popen(sys.argv[3:], stdin=peer); peer.close()'

# Usage: muster_listen PORT SCRIPT [ARGUMENT]. It returns only if nothing can listen, and then prints why.
muster_listen() {
  local muster_python muster_arguments=("$MUSTER_POD_IP" "$1" "$BASH" -p "$muster_files/$2" "${@:3}")
  export LC_ALL=C
  # Red Hat's images have this Python for their own tools, and a Flux view brings one.
  muster_python=$(type -P python3 || type -P /usr/libexec/platform-python || type -P "${muster[base]}/view/bin/python3")
  if [[ $(type -P perl) ]] && { perl -e "$muster_perl_listener" "${muster_arguments[@]}" || [[ ! $muster_python ]]; }; then
    :
  elif [[ $muster_python ]]; then
    "$muster_python" -I -S -c "$muster_python_listener" "${muster_arguments[@]}"
  else
    echo "the image needs perl or python3 on its PATH" >&2
  fi
}
