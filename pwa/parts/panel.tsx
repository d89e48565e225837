import type { ComponentChildren, VNode } from "preact";
import { shown } from "./visible.tsx";

/** The part of a screen that scrolls. */
export function Scroll({ children }: { children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <div class="scroll" tabIndex={0}>
      {children}
    </div>
  );
}

interface NoticeProps {
  tone?: "danger" | "warning";
  title: string;
  children?: ComponentChildren;
}

export function Notice({ tone, title, children }: NoticeProps): VNode {
  return (
    <div class={`panel ${tone ?? ""}`}>
      <h2>{shown(title)}</h2>
      {children}
    </div>
  );
}

export function Prose({ text }: { text: string | undefined }): VNode | null {
  return text ? <p class="prose">{shown(text)}</p> : null;
}

/** Someone's words, under a label that says whose. */
export function Quote({ label, text }: { label: string; text: string | undefined }): VNode | null {
  if (!text) return null;
  return (
    <div class="panel">
      <h2 class="label">{shown(label)}</h2>
      <Prose text={text} />
    </div>
  );
}

export function Problem({ text, id }: { text: string | undefined; id?: string }): VNode | null {
  if (!text) return null;
  return (
    <p class="problem" role="alert" id={id}>
      {shown(text)}
    </p>
  );
}

export function parseUrl(text: string): URL | undefined {
  try {
    return new URL(text);
  } catch {
    return undefined;
  }
}

/** The whole address, under the host that a browser would really go to. A look-alike name shows as its `xn--` form. */
export function Url({ url }: { url: string }): VNode {
  const host = parseUrl(url)?.host;
  return (
    <>
      {host && <h2 class="host">{shown(host)}</h2>}
      <p class="code">{shown(url)}</p>
    </>
  );
}
