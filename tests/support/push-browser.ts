import { once } from "node:events";
import { until } from "./sandbox.ts";

/** Runs in each page. Chromium's own `subscribe` needs Google, so the subscription is kept on the test's side. */
function stubPushManager() {
  const decode = (text) => Uint8Array.fromBase64(text, { alphabet: "base64url" }).buffer;
  const dress = (made) =>
    made && {
      endpoint: made.endpoint,
      getKey: (name) => decode(made[name]),
      unsubscribe: () => globalThis.askPushService("unsubscribe"),
    };
  if (!globalThis.PushManager) return;
  PushManager.prototype.getSubscription = async () => dress(await globalThis.askPushService("get"));
  PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
    const key = new Uint8Array(applicationServerKey).toBase64({ alphabet: "base64url", omitPadding: true });
    return dress(await globalThis.askPushService("subscribe", key));
  };
}

/** Runs in the service worker. It takes its turn at the app's lock, which the app may take away from it. */
function addLister() {
  self.listNotifications = async (filter) => {
    let listed;
    const list = () => (listed = self.registration.getNotifications(filter));
    await navigator.locks.request("notifications", list).catch(() => {});
    return listed;
  };
}

/**
 * Joins a Playwright Chromium to a loopback push service. Pushes reach the real service worker, page or no page.
 *
 *     const push = browserPush(service);
 *     const phone = await openBrowser(sandbox, { prepare: push.prepare }); // then turn notifications on in the app
 *     const notification = await push.notification(/npm test/);
 *     await phone.page.goto(push.urlOf(notification));
 */
export function browserPush(service) {
  let context = null;
  let devtools = null;
  let registration = null;
  let held = null;

  /** Runs a function in the service worker, waking it first. It can call `self.listNotifications(filter)`. */
  async function inWorker(work, argument) {
    const { scopeURL } = await until(() => registration, "a service worker");
    await devtools.send("ServiceWorker.startWorker", { scopeURL });
    const worker = await until(() => context.serviceWorkers()[0], "the service worker to start");
    await worker.evaluate(`self.__name ??= (named) => named; (${addLister})()`);
    return worker.evaluate(work, argument);
  }

  async function dispatch(method, details) {
    const { scopeURL, registrationId } = await until(() => registration, "a service worker");
    await devtools.send(`ServiceWorker.${method}`, { origin: new URL(scopeURL).origin, registrationId, ...details });
  }

  const requests = {
    get: () => push.subscription,
    async subscribe(serverKey) {
      await held;
      if (push.subscription) throw new Error("A subscription with another key already exists.");
      // The browser may have closed by the time a push comes.
      push.subscription = service.subscribe(serverKey, ({ text }) => push.deliver(text).catch(() => {}));
      return push.subscription;
    },
    unsubscribe() {
      service.forget(push.subscription?.endpoint);
      push.subscription = null;
      return true;
    },
  };

  const push = {
    /** The browser's present subscription: `{endpoint, p256dh, auth}`. */
    subscription: null,
    inWorker,

    /** Call it for each new context, before the app is opened there. It keeps one blank page open. */
    async prepare(fresh) {
      context = fresh;
      await context.grantPermissions(["notifications"]);
      await context.exposeFunction("askPushService", (request, key) => requests[request](key));
      await context.addInitScript(stubPushManager);
      devtools = await context.newCDPSession(await context.newPage());
      devtools.on("ServiceWorker.workerRegistrationUpdated", ({ registrations }) => {
        registration = registrations.find(({ scopeURL }) => scopeURL.startsWith("http")) ?? registration;
      });
      await devtools.send("ServiceWorker.enable");
    },

    /** Makes `subscribe` wait, as a slow push service does, until the returned function is called. */
    holdSubscribing() {
      const gate = new EventTarget();
      held = once(gate, "open");
      return () => gate.dispatchEvent(new Event("open"));
    },

    /** Hands the worker a push's decrypted text. */
    deliver: (data) => dispatch("deliverPushMessage", { data }),
    /** Wakes the worker for a Background Sync. */
    sync: (tag) => dispatch("dispatchSyncEvent", { tag, lastChance: false }),

    /** What is showing: `{title, body, tag, data, silent, buttons}` of each. */
    notifications: () =>
      inWorker(async () =>
        (await self.listNotifications()).map(({ title, body, tag, data, silent, actions }) => {
          return { title, body, tag, data, silent, buttons: actions.map((action) => action.title) };
        }),
      ),

    /** Waits for a notification whose title and body match. */
    notification(pattern = /./) {
      let showing = [];
      const look = async () => {
        showing = await push.notifications();
        return showing.find(({ title, body }) => pattern.test(`${title}\n${body}`));
      };
      return until(look, () => `a notification like ${pattern} among ${JSON.stringify(showing)}`);
    },

    /** The address that a tap on a card's notification opens. A tap made by a test may not open a window itself. */
    urlOf: ({ data }) => `${registration.scopeURL}#/card/${data.link}/${data.number}`,

    /** Taps a notification, or one of its buttons with any typed `reply`, and waits until the worker has dealt with it. */
    tap: ({ tag }, action = "", reply = null) =>
      inWorker(
        async (tapped) => {
          const [notification] = await self.listNotifications({ tag: tapped.tag });
          const event = new NotificationEvent("notificationclick", { notification, action: tapped.action });
          Object.defineProperty(event, "reply", { value: tapped.reply });
          const work = [];
          event.waitUntil = (promise) => work.push(promise);
          self.dispatchEvent(event);
          await Promise.allSettled(work);
        },
        { tag, action, reply },
      ),
  };
  return push;
}
