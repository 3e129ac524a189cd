import http from "node:http";
import https from "node:https";
import { checkServerIdentity, createSecureContext } from "node:tls";
import { HttpProxyAgent, HttpsProxyAgent } from "hpagent";
import { SocksProxyAgent } from "socks-proxy-agent";
import { hostOf } from "./proxy.ts";

const keepAlive = { keepAlive: true, keepAliveMsecs: 10_000 };
const idleTimeout = { timeout: 60_000 };

/** Makes a pool of keep-alive connections to the API server, through a proxy if one is given. */
export function createAgent(
  server: URL,
  proxy: URL | undefined,
  { ca, cert, key, servername, rejectUnauthorized }: https.RequestOptions,
): http.Agent {
  // The TLS context is built once. An agent that is given raw certificates parses them for each connection
  // and hashes them for each request. As in kubectl, the trusted CA may be an intermediate one.
  const secureContext = createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
  const options: https.AgentOptions = {
    ...keepAlive,
    secureContext,
    servername,
    rejectUnauthorized: rejectUnauthorized !== false,
    // In a tunnel to an IP address, Node would check the certificate against the name `localhost`.
    checkServerIdentity: (_, certificate) => checkServerIdentity(servername || hostOf(server), certificate),
  };
  const isSecure = server.protocol === "https:";
  if (!proxy) return new (isSecure ? https : http).Agent({ ...options, ...idleTimeout });
  // With `socks5h` the proxy resolves the server's name, as it does for kubectl. This agent gets no timeout,
  // because it would apply that to a quiet watch or exec too.
  if (proxy.protocol.startsWith("socks"))
    return new SocksProxyAgent(proxy.href.replace(/^socks5:/, "socks5h:"), options);
  // The host is given because CONNECT needs the brackets around an IPv6 address, and Node removes them.
  const tunnel = { ...options, ...idleTimeout, proxy, host: server.hostname };
  return isSecure ? new HttpsProxyAgent(tunnel) : new HttpProxyAgent(tunnel);
}
