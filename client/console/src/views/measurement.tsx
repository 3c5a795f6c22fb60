import type { ReactNode } from "react";
import { type Collection, Nearwell } from "../api/messages.ts";
import { queryClient, useUnary } from "../api/queries.ts";
import { Section } from "../components/layout.tsx";
import { QueryResult } from "../components/status.tsx";
import { type Field, findField } from "../model/fields.ts";
import { formatHref, useParams } from "../route.ts";

interface MeasurementProps {
  title: string;
  description: string;
  collection: Collection;
  flag: "withDistances" | "withRecall";
  children: (field: Field) => ReactNode;
}

/** Runs one of GetCollection's measurements, and renders it for the field in the URL. */
export function Measurement({ title, description, collection, flag, children }: MeasurementProps) {
  const params = useParams();
  const request = { collection: collection.collection, [flag]: true };
  const query = useUnary(Nearwell.method.getCollection, request, { staleTime: Infinity });
  const currentField = findField(collection, params.field);
  const actions = (
    <div className="actions">
      {collection.fields.length > 1 && (
        <nav className="segmented" aria-label="Field">
          {collection.fields.map(({ name }) => (
            <a
              key={name}
              href={formatHref({ collection: params.collection, view: params.view, field: name })}
              aria-current={name === currentField.name}
            >
              {name}
            </a>
          ))}
        </nav>
      )}
      <button
        type="button"
        className="button"
        onClick={() => queryClient.resetQueries({ queryKey: query.queryKey })}
      >
        Measure again
      </button>
    </div>
  );
  return (
    <Section title={title} description={description} actions={actions}>
      <QueryResult query={query} label="Measuring">
        {(reply) => children(findField(reply, currentField.name))}
      </QueryResult>
    </Section>
  );
}
