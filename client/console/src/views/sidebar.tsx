import { useCollections, useHealth } from "../api/queries.ts";
import { useTokenState } from "../api/token.ts";
import { StatusBadge } from "../components/status.tsx";
import { formatCompact, formatNumber } from "../model/format.ts";
import { formatHref, useParams } from "../route.ts";
import { switchToken } from "./token-page.tsx";

const MAX_LISTED_COLLECTIONS = 30;

function HealthSummary() {
  const health = useHealth();
  if (!health) return null;
  if (health.writes === "serving") return <StatusBadge tone="good">Serving</StatusBadge>;
  if (health.reads === "serving") return <StatusBadge tone="warning">Reads only</StatusBadge>;
  const label = health.reads === "unreachable" ? "Unreachable" : "Not serving";
  return <StatusBadge tone="error">{label}</StatusBadge>;
}

export function Sidebar() {
  const { collection: current, view } = useParams();
  const collections = useCollections().data ?? [];
  const { token } = useTokenState();
  const page = current ? undefined : view === "nodes" ? "nodes" : "collections";
  return (
    <header className="sidebar">
      <div className="brand">
        <img src="favicon.svg" alt="" width={26} height={26} />
        Nearwell
      </div>
      <nav aria-label="Main">
        <a href={formatHref({})} aria-current={page === "collections" && "page"}>
          Collections
        </a>
        <ul className="collection-links">
          {collections.slice(0, MAX_LISTED_COLLECTIONS).map(({ collection, items }) => (
            <li key={collection}>
              <a
                href={formatHref({ collection, view: current && view })}
                aria-current={collection === current}
                title={collection}
              >
                <span className="ellipsis">{collection}</span>
                <span className="muted small">{formatCompact(items)}</span>
              </a>
            </li>
          ))}
          {collections.length > MAX_LISTED_COLLECTIONS && (
            <li>
              <a href={formatHref({})}>All {formatNumber(collections.length)}…</a>
            </li>
          )}
        </ul>
        <a href={formatHref({ view: "nodes" })} aria-current={page === "nodes" && "page"}>
          Nodes
        </a>
        <a href="openapi.json">OpenAPI</a>
      </nav>
      <div className="sidebar-footer">
        <span role="status" aria-label="Server health">
          <HealthSummary />
        </span>
        {token !== null && (
          <button type="button" className="button" onClick={() => switchToken(null)}>
            Sign out
          </button>
        )}
      </div>
    </header>
  );
}
