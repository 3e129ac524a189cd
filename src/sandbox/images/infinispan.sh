#!/bin/bash
# As cli.sh, runs Infinispan's CLI. As launch.sh, creates the users of IDENTITIES_BATCH, then runs the server.
home=/opt/infinispan
# The sandbox has few cores, and nothing in it runs for long.
java=(java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx512m "-Dinfinispan.server.home.path=$home" -cp "$home/lib/*")

[[ $0 == */cli.sh ]] && exec "${java[@]}" org.infinispan.cli.commands.CLI "$@"
cd "$home" || exit
[[ ! $IDENTITIES_BATCH ]] || bin/cli.sh --file "$IDENTITIES_BATCH" || exit
exec "${java[@]}" -Djava.util.logging.manager=org.infinispan.server.loader.LogManager org.infinispan.server.Bootstrap "$@"
