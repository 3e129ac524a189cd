#!/bin/bash
# When called as cli.sh, this script runs Infinispan's CLI. When called as launch.sh, it creates the users in
# the file IDENTITIES_BATCH and then runs the server.
home=/opt/infinispan
# The JVM is tuned for a quick start, since the sandbox has few cores and nothing in it runs for long.
java=(java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx512m "-Dinfinispan.server.home.path=$home" -cp "$home/lib/*")

[[ $0 == */cli.sh ]] && exec "${java[@]}" -Djava.util.logging.manager=org.apache.logging.log4j.jul.LogManager org.infinispan.cli.commands.CLI "$@"
cd "$home" || exit
[[ ! $IDENTITIES_BATCH ]] || bin/cli.sh --file "$IDENTITIES_BATCH" || exit
exec "${java[@]}" -Djava.util.logging.manager=org.infinispan.server.loader.LogManager org.infinispan.server.Bootstrap "$@"
