/** The app may hold links on other relays, so it may connect to any that is HTTPS or on the same machine. */
const relays = ["https:", "wss:"].concat(
  ["localhost", "127.0.0.1"].flatMap((host) => [`http://${host}:*`, `ws://${host}:*`]),
);

const contentPolicy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  // Notifications' icons are inlined, since one that must be fetched can hold its notification back.
  "img-src 'self' data:",
  "manifest-src 'self'",
  "worker-src 'self'",
  `connect-src 'self' ${relays.join(" ")}`,
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
];

const fileSecurity = { "x-content-type-options": "nosniff", "cross-origin-resource-policy": "same-origin" };

const pageSecurity = {
  ...fileSecurity,
  "content-security-policy": contentPolicy.join("; "),
  "x-frame-options": "DENY",
  "referrer-policy": "no-referrer",
  "cross-origin-opener-policy": "same-origin",
  "permissions-policy": "camera=(self), microphone=(), geolocation=()",
};

/** The headers of a file of the app, on either host. Vite names each file in assets/ after its content. */
export function fileHeaders(path: string, isFound: boolean): Record<string, string> {
  const isImmutable = isFound && path.startsWith("/assets/");
  // These headers apply only to a document or a worker. On each script, style and image they would slow the first load.
  const isAsset = isFound && /^\/assets\/.*\.(js|css)$|\.png$/.test(path);
  return {
    ...(isAsset ? fileSecurity : pageSecurity),
    "cache-control": isImmutable ? "public, max-age=31536000, immutable" : "no-cache",
  };
}

/** The app may live on any origin. No cookie is involved, so another site can do nothing that it could not do alone. */
export const routeHeaders: Record<string, string> = {
  "access-control-allow-origin": "*",
  "cache-control": "no-store",
  "x-content-type-options": "nosniff",
};
