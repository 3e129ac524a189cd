/** The state of the cluster does not allow the installation. The message says what to do about it. */
export class InstallError extends Error {}
