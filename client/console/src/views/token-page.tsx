import { type SubmitEvent, useState } from "react";
import { queryClient } from "../api/queries.ts";
import { setToken } from "../api/token.ts";
import { Notice } from "../components/status.tsx";

const TOKEN_PATTERN = /^[\w.~+/=-]+$/;

/** Replaces the token, and discards everything that was fetched with the previous one. */
export function switchToken(token: string | null): void {
  queryClient.clear();
  setToken(token);
}

export function TokenPage(props: { rejection: string; wasTokenSent: boolean }) {
  const [text, setText] = useState("");
  const [error, setError] = useState(props.wasTokenSent ? "The server rejected the token." : "");
  const submitToken = (event: SubmitEvent) => {
    event.preventDefault();
    if (TOKEN_PATTERN.test(text.trim())) switchToken(text.trim());
    else setError("A token consists of ASCII letters, digits and -._~+/=");
  };
  return (
    <main className="token-page">
      <form className="card form" onSubmit={submitToken}>
        <img src="favicon.svg" alt="" width={40} height={40} />
        <h1>Sign in to Nearwell</h1>
        <p className="muted">A read-only token is enough. It is kept until this tab is closed.</p>
        <label className="control">
          <span>Token</span>
          <input
            type="password"
            value={text}
            onChange={(event) => setText(event.target.value)}
            autoComplete="current-password"
            required
            // biome-ignore lint/a11y/noAutofocus: It is the only input of the page.
            autoFocus
          />
        </label>
        {error && <Notice tone="error">{error}</Notice>}
        <button type="submit" className="button primary">
          Sign in
        </button>
        <p className="muted small">Server: {props.rejection}</p>
      </form>
    </main>
  );
}
