// Forms whose inputs are URL parameters. Edits stay in a draft until the form is submitted.
import { createContext, type ReactNode, type SubmitEvent, use, useId, useState } from "react";
import { queryClient } from "../api/queries.ts";
import { formatHref, omitPosition, type Params, pushParams, useParams } from "../route.ts";

interface Draft {
  values: Params;
  setValue: (name: string, value: string) => void;
}

const DraftContext = createContext<Draft>({ values: {}, setValue: () => {} });

export function useDraft(): Draft {
  return use(DraftContext);
}

/** The first element of the keys of the queries that a submission repeats. */
export const FORM_QUERY_KEY = "form";

/** Submitting pushes the draft and `run=1` to the URL, and discards cached results. */
export function Form({ label, children }: { label: string; children: ReactNode }) {
  const params = useParams();
  const inputs = omitPosition(params);
  const href = formatHref(inputs);
  const [draft, setDraft] = useState({ href, values: inputs });
  if (draft.href !== href) setDraft({ href, values: inputs });

  const setValue = (name: string, value: string) =>
    setDraft((previous) => ({ href, values: { ...previous.values, [name]: value } }));
  const submitDraft = (event: SubmitEvent) => {
    event.preventDefault();
    const submitted = { ...draft.values, run: "1" };
    queryClient.removeQueries({ queryKey: [FORM_QUERY_KEY], type: "inactive" });
    if (formatHref(submitted) === href) queryClient.resetQueries({ queryKey: [FORM_QUERY_KEY] });
    pushParams(submitted);
  };
  return (
    <form className="card form" aria-label={label} onSubmit={submitDraft}>
      <DraftContext value={{ values: draft.values, setValue }}>{children}</DraftContext>
    </form>
  );
}

interface ControlProps {
  name: string;
  label: string;
  /** Hides the label visually, where a table's headers make it redundant. */
  hideLabel?: boolean;
}

interface InputProps extends ControlProps {
  placeholder?: string;
  width?: "narrow" | "medium" | "wide";
  isCode?: boolean;
}

export function Input({ name, label, hideLabel, placeholder, width, isCode }: InputProps) {
  const { values, setValue } = useDraft();
  return (
    <label className={`control ${width ?? "narrow"}`}>
      <span className={hideLabel ? "visually-hidden" : undefined}>{label}</span>
      <input
        className={isCode ? "code" : undefined}
        value={values[name] ?? ""}
        placeholder={placeholder}
        autoComplete="off"
        autoCapitalize="off"
        spellCheck={false}
        onChange={(event) => setValue(name, event.target.value)}
      />
    </label>
  );
}

export function FilterInput({ name = "filter", label = "Filter" }: Partial<ControlProps>) {
  const placeholder = 'lang = "en" AND year >= 2020';
  return <Input name={name} label={label} placeholder={placeholder} width="wide" isCode />;
}

export type Option = [value: string, label: string];

interface SelectProps extends ControlProps {
  options: Option[];
  /** The value that applies while the draft has none. */
  defaultValue?: string;
}

export function Select({ name, label, options, defaultValue = "" }: SelectProps) {
  const { values, setValue } = useDraft();
  const id = useId();
  return (
    <div className="control">
      <label htmlFor={id}>{label}</label>
      <select
        id={id}
        value={values[name] || defaultValue}
        onChange={(event) => setValue(name, event.target.value)}
      >
        {options.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

/** Sets its parameter to 1 if it is checked or, with `isInverted`, if it is not. */
export function Checkbox(props: Omit<ControlProps, "hideLabel"> & { isInverted?: boolean }) {
  const { name, label, isInverted = false } = props;
  const { values, setValue } = useDraft();
  return (
    <label className="checkbox">
      <input
        type="checkbox"
        checked={!!values[name] !== isInverted}
        onChange={(event) => setValue(name, event.target.checked !== isInverted ? "1" : "")}
      />
      {label}
    </label>
  );
}

export function SubmitButton({ children }: { children: ReactNode }) {
  return (
    <button type="submit" className="button primary">
      {children}
    </button>
  );
}
