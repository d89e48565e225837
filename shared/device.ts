import * as v from "valibot";
import { AccessLevel } from "./mode.ts";
import { FolderOffer } from "./order.ts";

const Short = v.pipe(v.string(), v.maxLength(200));

/** What a desktop needs to push to a device. The device makes the VAPID keys itself. All keys are base64url. */
export const Subscription = v.strictObject({
  endpoint: v.pipe(v.string(), v.maxLength(2048), v.url()),
  p256dh: Short,
  auth: Short,
  vapidPublicKey: Short,
  vapidPrivateKey: Short,
});
export type Subscription = v.InferOutput<typeof Subscription>;

export const MUTED_RUNS = 200;

/** What a person has asked not to be pushed on one device. Cards still wait in the inbox. */
export const Quiet = v.strictObject({
  mutedRuns: v.optional(v.pipe(v.array(Short), v.maxLength(MUTED_RUNS))),
  /** Nothing is pushed until this time. */
  until: v.optional(v.number()),
  onlyBlocking: v.optional(v.boolean()),
});
export type Quiet = v.InferOutput<typeof Quiet>;

export const PushHealth = v.object({
  /** `gone`: the service no longer knows the subscription. `silent`: it takes pushes, and none arrives. */
  state: v.picklist(["off", "on", "gone", "silent", "failing"]),
  problem: v.optional(v.string()),
  sentAt: v.optional(v.number()),
  arrivedAt: v.optional(v.number()),
});
export type PushHealth = v.InferOutput<typeof PushHealth>;

/** Where a desktop's relay and app now are. Each `number` is higher than the last, so no device can be sent back. */
export interface Move {
  number: number;
  relay: string;
  app: string;
}

/** A paired device as the desk sees it. */
export interface DeviceView {
  name: string;
  may: AccessLevel;
  passkey: boolean;
  pairedAt: number;
  lastSeenAt: number;
  online: boolean;
  push: PushHealth;
  /** The address of the app that it paired through, and of the relay that it is known to use. */
  appUrl: string;
  relayUrl: string;
  /** The sealed new address, for as long as the device has not followed. */
  moveCode?: string;
  /** How many of its grants are still in effect. */
  grants: number;
  /** The desktop's state was restored, and the person has not yet said whether to keep this device. */
  unconfirmed?: boolean;
  /** When the relay or another device says that it was removed. */
  reportedRemovedAt?: number;
}

/** The link of a device that was removed, and when. */
export const Removal = v.object({ link: Short, at: v.number() });
export type Removal = v.InferOutput<typeof Removal>;

/** A desktop, and its link to this device, as the device sees them. */
export const DesktopView = v.object({
  name: v.string(),
  /** This device's name at the desktop. */
  device: v.string(),
  may: AccessLevel,
  /** `credential` is the enrolled passkey's id. Until there is one, the desktop takes only a bare Deny. */
  passkey: v.optional(v.object({ credential: v.optional(v.string()) })),
  push: PushHealth,
  quiet: v.optional(Quiet),
  /** Where this device may start a task. */
  folders: v.optional(v.array(FolderOffer)),
  /** The desktop's other devices. */
  others: v.array(v.object({ name: v.string(), pairedAt: v.number() })),
  /** The ids of the links that it made before this one. A device that has paired twice drops its earlier link. */
  earlier: v.array(v.string()),
  /** The latest removals. The device repeats them, in case the desktop is restored from an older backup. */
  removed: v.optional(v.array(Removal)),
  /** When the temporary address that it is at must be claimed. */
  claimBy: v.optional(v.number()),
  /** Why the desktop cannot work as it should: a full disk, a broken config.json. */
  problem: v.optional(v.string()),
});
export type DesktopView = v.InferOutput<typeof DesktopView>;
