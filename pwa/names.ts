import type { DeviceLink } from "../shared/link/device/link.ts";

/**
 * A desktop's name, with a short tag added when another paired desktop has the same one: "laptop (k3f9)". The tag comes
 * from the link's id, so it stays the same for as long as the pairing does.
 */
export function desktopName({ id, desktop }: DeviceLink, links: DeviceLink[]): string {
  const isNamesake = (other: DeviceLink): boolean =>
    other.id !== id &&
    other.status === "paired" &&
    other.desktop.name.toLowerCase() === desktop.name.toLowerCase() &&
    !other.desktop.earlier.includes(id) &&
    !desktop.earlier.includes(other.id);
  return links.some(isNamesake) ? `${desktop.name} (${id.slice(0, 4)})` : desktop.name;
}
