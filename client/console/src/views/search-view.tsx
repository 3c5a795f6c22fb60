import type { Collection } from "../api/messages.ts";
import { ClauseInputs, FieldSelect, getQueryPlaceholder } from "../components/field-inputs.tsx";
import {
  Checkbox,
  FilterInput,
  Form,
  Input,
  type Option,
  Select,
  SubmitButton,
  useDraft,
} from "../components/form.tsx";
import { findField, getFields } from "../model/fields.ts";
import { getSearchMode } from "../model/requests.ts";
import { useParams } from "../route.ts";
import { SearchResults } from "./search-results.tsx";

const FUSION_OPTIONS: Option[] = [
  ["", "Weighted sum"],
  ["rrf", "Reciprocal rank"],
];

function getModeOptions(collection: Collection): Option[] {
  const kinds = [...new Set(getFields(collection).map((field) => field.objectField))].join(" or ");
  const options: Option[] = [
    ["object", kinds.charAt(0).toUpperCase() + kinds.slice(1)],
    ["id", "Item id"],
  ];
  return collection.fields.length > 1 ? [...options, ["clauses", "Clauses"]] : options;
}

function SearchInputs({ collection }: { collection: Collection }) {
  const { values } = useDraft();
  const mode = getSearchMode(collection, values);
  const isFused = mode === "clauses" || (mode === "id" && !values.field);
  const placeholder = getQueryPlaceholder(findField(collection, values.field));
  return (
    <>
      <div className="form-row">
        <Select
          name="by"
          label="Search by"
          options={getModeOptions(collection)}
          defaultValue={mode}
        />
        {mode !== "clauses" && <FieldSelect collection={collection} allowsAll={mode === "id"} />}
        {mode === "object" && (
          <Input name="query" label="Query" placeholder={placeholder} width="wide" />
        )}
        {mode === "id" && (
          <Input name="id" label="Id" placeholder="The id of a stored item" width="wide" />
        )}
        {isFused && collection.fields.length > 1 && (
          <Select name="fusion" label="Fusion" options={FUSION_OPTIONS} />
        )}
      </div>
      {isFused && <ClauseInputs collection={collection} hasQueries={mode === "clauses"} />}
      <div className="form-row">
        <FilterInput />
        <Input name="k" label="k" placeholder={values.radius ? "all" : "10"} />
        <Input name="radius" label="Radius" placeholder="any" />
        <Input name="target_recall" label="Target recall" placeholder="exact" />
        <Input name="quota" label="Quota" placeholder="none" />
      </div>
      <div className="form-row">
        <Input name="group_by" label="Group by" placeholder="attribute" width="medium" isCode />
        <Input name="tie_break" label="Break ties by" placeholder="id" width="medium" isCode />
        <Checkbox name="explain" label="Explain" />
        <SubmitButton>Search</SubmitButton>
      </div>
    </>
  );
}

export function SearchView({ collection }: { collection: Collection }) {
  const { run } = useParams();
  return (
    <>
      <Form label="Search">
        <SearchInputs collection={collection} />
      </Form>
      {run && <SearchResults collection={collection} />}
    </>
  );
}
