import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { type Collection, Nearwell } from "../api/messages.ts";
import { callUnary } from "../api/transport.ts";
import { FilterInput, FORM_QUERY_KEY, Form, Input, SubmitButton } from "../components/form.tsx";
import { ItemTable } from "../components/item-table.tsx";
import { Section } from "../components/layout.tsx";
import { Pager } from "../components/pager.tsx";
import { EmptyState, QueryResult, Warnings } from "../components/status.tsx";
import { formatHref, omitPosition, type Params, useParams } from "../route.ts";

const PAGE_SIZE = 50;

/** The position of the page before each page token, since the API pages only forwards. */
const previousPositions = new Map<string, Params>();

function useItemCount(collection: string, filter: string | undefined): bigint | undefined {
  const request = { collection, filter };
  return useQuery({
    queryKey: [FORM_QUERY_KEY, "count", request],
    queryFn: ({ signal }) => callUnary(Nearwell.method.count, request, signal),
  }).data?.count;
}

function useItemPage(collection: string, params: Params) {
  const request = {
    collection,
    filter: params.filter,
    orderBy: params.order_by,
    pageToken: params.page_token,
    pageSize: PAGE_SIZE,
    withVectors: true,
  };
  const queryKey = [FORM_QUERY_KEY, "list", request];
  const query = useQuery({
    queryKey,
    queryFn: ({ signal }) => callUnary(Nearwell.method.list, request, signal),
    // The pager stays mounted between pages, and so keeps the keyboard focus.
    placeholderData: keepPreviousData,
  });
  const nextPageToken = query.isPlaceholderData ? undefined : query.data?.nextPageToken;
  const { page_token, offset } = params;
  useEffect(() => {
    if (nextPageToken) previousPositions.set(nextPageToken, { page_token, offset });
  }, [nextPageToken, page_token, offset]);
  return { ...query, queryKey };
}

function getSort(inputs: Params, name: string) {
  const orderBy = inputs.order_by || "id";
  const href = formatHref({ ...inputs, order_by: orderBy === name ? `-${name}` : name });
  if (orderBy === name) return { href, direction: "ascending" as const };
  return orderBy === `-${name}` ? { href, direction: "descending" as const } : { href };
}

export function ItemsView({ collection }: { collection: Collection }) {
  const params = useParams();
  const inputs = omitPosition(params);
  const page = useItemPage(collection.collection, params);
  const totalCount = useItemCount(collection.collection, params.filter);
  const { items = [], nextPageToken, warnings = [] } = page.data ?? {};
  const offset = Number(params.offset) || 0;
  const previous = previousPositions.get(params.page_token ?? "");
  const next = { ...inputs, page_token: nextPageToken, offset: String(offset + items.length) };
  const pager = page.data && (items.length > 0 || params.page_token) && (
    <Pager
      label="Pages of items"
      offset={offset}
      rowCount={items.length}
      totalCount={totalCount}
      isBusy={page.isPlaceholderData}
      targets={{
        First: params.page_token ? inputs : undefined,
        Previous: previous && { ...inputs, ...previous },
        Next: nextPageToken ? next : undefined,
      }}
    />
  );
  return (
    <>
      <Form label="Filter items">
        <div className="form-row">
          <FilterInput />
          <Input name="order_by" label="Order by" placeholder="id" width="medium" isCode />
          <SubmitButton>Apply</SubmitButton>
        </div>
      </Form>
      <Warnings warnings={warnings} />
      <Section title="Items" actions={pager} isBusy={page.isPlaceholderData}>
        <QueryResult query={page}>
          {() =>
            items.length > 0 ? (
              <ItemTable
                label="Items"
                collection={collection}
                rows={items}
                getSort={(name) => getSort(inputs, name)}
              />
            ) : (
              <EmptyState title={params.filter ? "No item passes the filter" : "No items"} />
            )
          }
        </QueryResult>
      </Section>
    </>
  );
}
