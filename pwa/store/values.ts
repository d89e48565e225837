import { announce, withDatabase } from "./database.ts";

/** One stored value, such as a setting. The page and the service worker may both use it. */
export interface Value<T> {
  key: string;
  read(): Promise<T>;
  /** Returns the new value. Unless the page is hidden, it reads and writes in one transaction. */
  update(change: (value: T) => T): Promise<T>;
}

const isHiddenPage = (): boolean => (globalThis as { document?: { hidden: boolean } }).document?.hidden === true;

/** A transaction of one request, which the browser finishes even if the page is frozen right after it. */
function singleRequest(key: string, write?: { value: unknown }): Promise<unknown> {
  return withDatabase(async (database) => {
    const transaction = database.transaction("values", write ? "readwrite" : "readonly");
    const request = write ? transaction.store.put?.(write.value, key) : transaction.store.get(key);
    transaction.commit();
    return (await Promise.all([request, transaction.done]))[0];
  });
}

export function storedValue<T>(key: string, initial: T): Value<T> {
  const read = async (): Promise<T> => ((await singleRequest(key)) as T | undefined) ?? initial;
  let updating: Promise<unknown> = Promise.resolve();

  const inOneTransaction = (change: (value: T) => T): Promise<T> =>
    withDatabase(async (database) => {
      const { store, done } = database.transaction("values", "readwrite");
      const next = change(((await store.get(key)) as T | undefined) ?? initial);
      await Promise.all([store.put(next, key), done]);
      return next;
    });

  // WebKit may freeze a hidden page between its read and its write. One transaction would then keep every value locked,
  // and the service worker could not read the settings that it needs to show a push.
  function inTwoTransactions(change: (value: T) => T): Promise<T> {
    const updated = updating.then(async () => {
      const value = change(await read());
      await singleRequest(key, { value });
      return value;
    });
    updating = updated.catch(() => {});
    return updated;
  }

  return {
    key,
    read,
    async update(change) {
      const value = await (isHiddenPage() ? inTwoTransactions : inOneTransaction)(change);
      announce({ value: key });
      return value;
    },
  };
}
