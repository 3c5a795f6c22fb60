// The page's state, as parameters in the URL's fragment. Browsers send no fragment to the server,
// so a long vector cannot exceed a header limit, and a query does not reach a proxy's log.
import { useMemo, useSyncExternalStore } from "react";

export type Params = Readonly<Record<string, string | undefined>>;

/** Matches the parameters that select a part of a result, and are not inputs of its call. */
const POSITION_PARAM = /^(item|item_collection|page|page\..*|page_token|offset)$/;

function subscribe(listener: () => void): () => void {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

export function useParams(): Params {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => Object.fromEntries(new URLSearchParams(hash.slice(1))), [hash]);
}

/** Returns the URL of `params`, without those that are undefined or empty. */
export function formatHref(params: Params): string {
  const entries = Object.entries(params).filter((entry): entry is [string, string] => !!entry[1]);
  return `#${new URLSearchParams(entries)}`;
}

export function pushParams(params: Params): void {
  location.assign(formatHref(params));
}

export function replaceParams(params: Params): void {
  location.replace(formatHref(params));
  // The browser's own event comes in a later task, until which a radio button would revert.
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function omitPosition(params: Params): Params {
  return Object.fromEntries(Object.entries(params).filter(([name]) => !POSITION_PARAM.test(name)));
}
