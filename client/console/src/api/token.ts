// The access token, which lasts as long as the browser tab.
import { useSyncExternalStore } from "react";

// Servers behind different path prefixes of one origin share sessionStorage.
const STORAGE_KEY = `nearwell-token:${new URL(".", location.href).pathname}`;

export interface TokenState {
  token: string | null;
  /** The message of the server's 401 reply, until another token is set. */
  rejection: string | null;
}

const listeners = new Set<() => void>();
let state: TokenState = { token: sessionStorage.getItem(STORAGE_KEY), rejection: null };

function publishState(next: TokenState): void {
  state = next;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function getToken(): string | null {
  return state.token;
}

export function setToken(token: string | null): void {
  if (token === null) sessionStorage.removeItem(STORAGE_KEY);
  else sessionStorage.setItem(STORAGE_KEY, token);
  publishState({ token, rejection: null });
}

/** Records a 401 reply to a call that sent `token`, unless the token has changed since. */
export function rejectToken(token: string | null, message: string): void {
  if (token !== state.token) return;
  sessionStorage.removeItem(STORAGE_KEY);
  publishState({ token, rejection: message });
}

export function useTokenState(): TokenState {
  return useSyncExternalStore(subscribe, () => state);
}
