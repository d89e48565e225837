export function isLoopback(url: string): boolean {
  return /^(localhost|127\.\d+\.\d+\.\d+|\[::1\])$/.test(new URL(url).hostname);
}

/** Reads the address of a relay or an app as people type it, and returns it without a trailing slash. */
export function readAddress(text: string): string {
  const typed = text.trim();
  let url: URL;
  try {
    url = new URL(typed.includes("://") ? typed : `https://${typed}`);
    if (!typed.includes("://") && isLoopback(url.href)) url = new URL(`http://${typed}`);
  } catch {
    throw new Error(`“${typed}” is not a web address.`);
  }
  if (url.protocol !== "https:" && !(url.protocol === "http:" && isLoopback(url.href))) {
    throw new Error(`${typed} must begin with https://. Plain HTTP is only for this machine's own address.`);
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}
