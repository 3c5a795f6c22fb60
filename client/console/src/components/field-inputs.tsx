// The inputs that select and weight named fields.
import type { Collection } from "../api/messages.ts";
import type { Field } from "../model/fields.ts";
import { Checkbox, Input, type Option, Select, useDraft } from "./form.tsx";

export function getQueryPlaceholder({ objectField, dimension }: Field): string {
  if (objectField === "text") return "Text to search for";
  if (objectField === "bits") return "Hex digits, such as 0f3a";
  if (objectField === "sparse") return "index:value entries, such as 3:0.5, 17:1.25";
  return `${dimension || "Some"} numbers, separated by commas`;
}

/** Renders nothing unless there are several fields. Without `allowsAll`, the default is the first. */
export function FieldSelect(props: { collection: Collection; allowsAll?: boolean }) {
  const { fields } = props.collection;
  if (fields.length < 2) return null;
  const options = fields.map(({ name }): Option => [name, name]);
  if (props.allowsAll) options.unshift(["", "All fields"]);
  return <Select name="field" label="Field" options={options} defaultValue={options[0]?.[0]} />;
}

/** A row for each field. With `hasQueries`, the fields that have a query are the clauses. */
export function ClauseInputs(props: { collection: Collection; hasQueries?: boolean }) {
  const { collection, hasQueries } = props;
  const { values } = useDraft();
  if (!hasQueries && (collection.fields.length < 2 || values.field)) return null;
  return (
    <div className="clause-scroll">
      <table className={hasQueries ? "clauses with-queries" : "clauses"} aria-label="Clauses">
        <thead>
          <tr>
            <th>Field</th>
            {hasQueries && <th>Query</th>}
            <th>Weight</th>
            <th>Distance if missing</th>
          </tr>
        </thead>
        <tbody>
          {collection.fields.map((field) => (
            <ClauseRow key={field.name} field={field} hasQuery={hasQueries} />
          ))}
        </tbody>
      </table>
    </div>
  );
}

function ClauseRow({ field, hasQuery }: { field: Field; hasQuery?: boolean }) {
  const { name } = field;
  return (
    <tr>
      <th scope="row">
        {hasQuery ? name : <Checkbox name={`exclude.${name}`} label={name} isInverted />}
      </th>
      {hasQuery && (
        <td>
          <Input
            name={`query.${name}`}
            label={`Query of ${name}`}
            placeholder={getQueryPlaceholder(field)}
            width="wide"
            hideLabel
          />
        </td>
      )}
      <td>
        <Input name={`weight.${name}`} label={`Weight of ${name}`} placeholder="1" hideLabel />
      </td>
      <td>
        <Input
          name={`missing.${name}`}
          label={`Distance if ${name} is missing`}
          placeholder="default"
          hideLabel
        />
      </td>
    </tr>
  );
}
