import { Nearwell } from "../api/messages.ts";
import { useUnary } from "../api/queries.ts";
import { QueryResult } from "../components/status.tsx";
import { formatCount } from "../model/format.ts";
import { formatHref, useParams } from "../route.ts";
import { FieldTags } from "./collections-page.tsx";
import { DistancesView } from "./distances-view.tsx";
import { DuplicatesView } from "./duplicates-view.tsx";
import { ItemDialog } from "./item-dialog.tsx";
import { ItemsView } from "./items-view.tsx";
import { JoinView } from "./join-view.tsx";
import { RecallView } from "./recall-view.tsx";
import { SchemaView } from "./schema-view.tsx";
import { SearchView } from "./search-view.tsx";

const TABS = [
  { view: "items", label: "Items", View: ItemsView },
  { view: "search", label: "Search", View: SearchView },
  { view: "distances", label: "Distances", View: DistancesView },
  { view: "recall", label: "Recall", View: RecallView },
  { view: "duplicates", label: "Duplicates", View: DuplicatesView },
  { view: "join", label: "Join", View: JoinView },
  { view: "schema", label: "Schema", View: SchemaView },
] as const;

export function CollectionPage({ name }: { name: string }) {
  const params = useParams();
  const description = useUnary(Nearwell.method.getCollection, { collection: name });
  const currentTab = TABS.find(({ view }) => view === params.view) ?? TABS[0];
  return (
    <>
      <div className="page-header">
        <h1>{name}</h1>
        {description.data && (
          <>
            <span className="muted">{formatCount(description.data.items, "item")}</span>
            <FieldTags collection={description.data} />
          </>
        )}
      </div>
      <nav className="tabs" aria-label="Views">
        {TABS.map(({ view, label }) => (
          <a
            key={view}
            href={formatHref({ collection: name, view })}
            aria-current={view === currentTab.view && "page"}
          >
            {label}
          </a>
        ))}
      </nav>
      <QueryResult query={description}>
        {(collection) => <currentTab.View collection={collection} />}
      </QueryResult>
      {params.item && <ItemDialog collection={params.item_collection || name} id={params.item} />}
    </>
  );
}
