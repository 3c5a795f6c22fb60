import { type Collection, type Item, Nearwell } from "../api/messages.ts";
import { useItems, useUnary } from "../api/queries.ts";
import { HeatMap } from "../components/heat-map.tsx";
import { EmptyState, QueryResult } from "../components/status.tsx";
import { hasHeatMap, MissingValue } from "../components/values.tsx";
import { getFieldLabel, getFields, getObject, type StoredObject } from "../model/fields.ts";
import { formatObject } from "../model/parse.ts";
import { formatHref, replaceParams, useParams } from "../route.ts";

/** A read-only text area, which lays out long text faster than a paragraph and is easy to copy. */
function FullText({ label, text, isCode }: { label: string; text: string; isCode: boolean }) {
  const className = isCode ? "full-text code" : "full-text";
  return <textarea className={className} aria-label={label} value={text} dir="auto" readOnly />;
}

function ObjectDetails({ label, object }: { label: string; object: StoredObject | undefined }) {
  if (!object) return <MissingValue />;
  return (
    <div className="object-details">
      {hasHeatMap(object) && <HeatMap vector={object.vector} />}
      <FullText label={label} text={formatObject(object)} isCode={object.text === undefined} />
    </div>
  );
}

function ItemDetails({ collection, item }: { collection: Collection; item: Item }) {
  return (
    <>
      {getFields(collection).map((field) => (
        <div key={field.name}>
          <h3>{getFieldLabel(field)}</h3>
          <ObjectDetails label={getFieldLabel(field)} object={getObject(item, field)} />
        </div>
      ))}
      {Object.keys(item.attributes ?? {}).length > 0 && (
        <div>
          <h3>attributes</h3>
          <FullText label="attributes" text={JSON.stringify(item.attributes, null, 2)} isCode />
        </div>
      )}
    </>
  );
}

function openDialog(dialog: HTMLDialogElement | null): void {
  dialog?.showModal();
}

/** Shows an item in full, while the URL has its id in `item`. */
export function ItemDialog({ collection, id }: { collection: string; id: string }) {
  const params = useParams();
  const description = useUnary(Nearwell.method.getCollection, { collection });
  const items = useItems(collection, [id]);
  const item = items.data?.get(id);
  return (
    <dialog
      ref={openDialog}
      className="item-dialog"
      aria-label={`Item ${id}`}
      closedby="any"
      onClose={() => replaceParams({ ...params, item: undefined, item_collection: undefined })}
    >
      <header className="card-header">
        <h2>
          <bdi className="stored-text">{id}</bdi>
        </h2>
        <div className="actions">
          <a
            className="button primary"
            href={formatHref({ collection, view: "search", by: "id", id, run: "1" })}
          >
            Find similar
          </a>
          <button
            type="button"
            className="button"
            onClick={(event) => event.currentTarget.closest("dialog")?.close()}
          >
            Close
          </button>
        </div>
      </header>
      <div className="dialog-body">
        <QueryResult query={items}>
          {() =>
            item ? (
              <QueryResult query={description}>
                {(reply) => <ItemDetails collection={reply} item={item} />}
              </QueryResult>
            ) : (
              <EmptyState title="No item has this id" />
            )
          }
        </QueryResult>
      </div>
    </dialog>
  );
}
