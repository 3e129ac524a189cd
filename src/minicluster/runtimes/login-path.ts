/** A login shell's `/etc/profile` may replace the PATH, and with it the commands that the agent has put there. It then reads this. */

const key = "login-path.sh";

const script = `case :$PATH: in
  *:"\${MUSTER_PATH%%:*}":*) ;;
  *) PATH=\${MUSTER_PATH:+$MUSTER_PATH:}$PATH ;;
esac
`;

/** The file for the entrypoint ConfigMap, and where the main container must find it. */
export const loginPath = {
  files: { [key]: script },
  mountedFiles: { "/etc/profile.d/00-muster.sh": key },
};
