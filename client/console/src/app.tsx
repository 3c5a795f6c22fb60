import { useEffect, useRef } from "react";
import { useTokenState } from "./api/token.ts";
import { ErrorBoundary } from "./components/error-boundary.tsx";
import { formatHref, useParams } from "./route.ts";
import { CollectionPage } from "./views/collection-page.tsx";
import { CollectionsPage } from "./views/collections-page.tsx";
import { NodesPage } from "./views/nodes-page.tsx";
import { Sidebar } from "./views/sidebar.tsx";
import { TokenPage } from "./views/token-page.tsx";

function CurrentPage() {
  const { collection, view } = useParams();
  if (collection) return <CollectionPage key={collection} name={collection} />;
  return view === "nodes" ? <NodesPage /> : <CollectionsPage />;
}

export function App() {
  const params = useParams();
  const { token, rejection } = useTokenState();
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = [params.collection, params.view, "Nearwell"].filter(Boolean).join(" · ");
  }, [params]);

  if (rejection !== null) return <TokenPage rejection={rejection} wasTokenSent={token !== null} />;
  // The key remounts every query, so that nothing fetched with a previous token stays visible.
  return (
    <div className="shell" key={token}>
      <button type="button" className="button skip-link" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <Sidebar />
      <main ref={main} tabIndex={-1}>
        <ErrorBoundary resetKey={formatHref(params)}>
          <CurrentPage />
        </ErrorBoundary>
      </main>
    </div>
  );
}
