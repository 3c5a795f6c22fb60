import type { Collection } from "../api/messages.ts";
import { useCollections } from "../api/queries.ts";
import { ClauseInputs, FieldSelect } from "../components/field-inputs.tsx";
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
import { EmptyState } from "../components/status.tsx";
import { useParams } from "../route.ts";
import { JoinResults } from "./join-results.tsx";

function JoinInputs({ collection }: { collection: Collection }) {
  const { values } = useDraft();
  const otherOptions = (useCollections().data ?? [])
    .filter((other) => other.collection !== collection.collection)
    .map(({ collection: name }): Option => [name, name]);
  return (
    <>
      <div className="form-row">
        <Select name="other" label="Join with" options={[["", "Itself"], ...otherOptions]} />
        <FieldSelect collection={collection} allowsAll />
        <Input name="radius" label="Radius" placeholder="any" />
        <Input name="k" label="k" placeholder="all" />
        <Input name="same" label="Same attribute" width="medium" isCode />
        <Checkbox name="one_to_one" label="One to one" />
      </div>
      <ClauseInputs collection={collection} />
      <div className="form-row">
        <FilterInput />
        {values.other && <FilterInput name="other_filter" label={`Filter of ${values.other}`} />}
        <SubmitButton>Find pairs</SubmitButton>
      </div>
    </>
  );
}

export function JoinView({ collection }: { collection: Collection }) {
  const { run } = useParams();
  return (
    <>
      <Form label="Join">
        <JoinInputs collection={collection} />
      </Form>
      {run ? (
        <JoinResults collection={collection} />
      ) : (
        <EmptyState title="Pair each item with those within the radius, or with its k nearest" />
      )}
    </>
  );
}
