/** A task that runs once more after any number of calls, and never twice at a time. A call resolves after that run. */
export function coalesced(task: () => Promise<void>, onError: (error: unknown) => void): () => Promise<void> {
  let work: Promise<void> = Promise.resolve();
  let isQueued = false;
  const run = (): Promise<void> => {
    isQueued = false;
    return task();
  };
  return () => {
    if (!isQueued) work = work.then(run).catch(onError);
    isQueued = true;
    return work;
  };
}

export function sleep(milliseconds: number): Promise<undefined> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
