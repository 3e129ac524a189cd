import { BlockList, isIP } from "node:net";
import { CredentialsError } from "./errors.ts";

const familyOf = (address: string): "ipv4" | "ipv6" => (isIP(address) === 6 ? "ipv6" : "ipv4");

/** A URL's host name, or its address without the brackets of IPv6. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

/** Whether `host` is an address in `range`, which is one address or a CIDR block. */
function isInRange(host: string, range: string): boolean {
  const [, address = "", prefix] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  const bits = isIP(address) === 6 ? 128 : 32;
  if (!isIP(host) || isIP(host) !== isIP(address) || Number(prefix) > bits) return false;
  const list = new BlockList();
  list.addSubnet(address, Number(prefix ?? bits), familyOf(address));
  return list.check(host, familyOf(host));
}

/** Whether one entry of `NO_PROXY` covers a server. A name covers its subdomains, and `.name` only those. */
function covers(entry: string, server: URL): boolean {
  if (entry === "*") return true;
  const [, bracketed, plain, port] = /^(?:\[(.*)\]|([^:]*)):(\d+)$/.exec(entry) ?? [];
  if (port && port !== (server.port || (server.protocol === "https:" ? "443" : "80"))) return false;
  const pattern = (bracketed ?? plain ?? entry).replace(/^\*\./, ".");
  const host = hostOf(server);
  if (isIP(host)) return isInRange(host, pattern);
  if (pattern.startsWith(".")) return host.endsWith(pattern);
  return pattern !== "" && `.${host}`.endsWith(`.${pattern}`);
}

function proxyInEnvironment(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const read = (name: string): string | undefined => env[name] || env[name.toLowerCase()];
  const proxy = read(server.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (!proxy || server.hostname === "localhost") return undefined;
  const exceptions = ["127.0.0.0/8", "::1", ...(read("NO_PROXY") ?? "").toLowerCase().split(",")];
  if (exceptions.some((entry) => covers(entry.trim(), server))) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

/**
 * The proxy through which kubectl would reach a server: the kubeconfig's `proxy-url`, or else the
 * environment's. The rules are Go's. Node's libraries lack its CIDR blocks, which is how `NO_PROXY` usually
 * names a cluster.
 */
export function proxyFor(server: URL, proxyUrl: string | undefined, env: NodeJS.ProcessEnv): URL | undefined {
  const proxy = proxyUrl || proxyInEnvironment(server, env);
  if (!proxy) return undefined;
  // The message leaves the URL out, since it may hold a password.
  if (!URL.canParse(proxy) || !/^(http|socks)/i.test(proxy))
    throw new CredentialsError(`the proxy for ${server.origin} is no http, https or socks5 URL`);
  return new URL(proxy);
}
