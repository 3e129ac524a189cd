export async function installCrds(..._: unknown[]): Promise<void> {}
