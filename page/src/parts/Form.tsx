import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { href, type Query } from "../routes";
import { Formula } from "../text";

/** What the view's form holds now. */
export function typed(): Query {
  const fields = [...new FormData(document.forms[0])];
  return Object.fromEntries(fields.map(([name, value]) => [name, `${value}`.trim()]));
}

export function Form(props: {
  action: string;
  onSubmit(fields: Query): void;
  children: ComponentChildren;
}) {
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => form.current?.querySelector("input")?.focus({ preventScroll: true }), []);
  return (
    <form
      ref={form}
      onSubmit={(event) => {
        event.preventDefault();
        props.onSubmit(typed());
      }}
    >
      {props.children}
      <button type="submit" class="primary">
        {props.action}
      </button>
    </form>
  );
}

interface FieldProps {
  name: string;
  label: string;
  /** What the URL says. Typing changes only the field, until the form is sent. */
  value?: string;
  placeholder?: string;
  type?: "password";
  list?: string;
  isOptional?: boolean;
  onInput?(text: string): void;
}

export function Field({ label, value = "", isOptional, onInput, type, ...rest }: FieldProps) {
  const [text, setText] = useState(value);
  useEffect(() => setText(value), [value]);
  return (
    <label class={isOptional ? "field optional" : "field"}>
      {label}
      <input
        {...rest}
        type={type as "text" | undefined}
        value={text}
        required={!isOptional}
        autocomplete="off"
        autocapitalize="none"
        spellcheck={false}
        onInput={({ currentTarget }) => {
          setText(currentTarget.value);
          onInput?.(currentTarget.value);
        }}
      />
    </label>
  );
}

interface CheckProps {
  name: string;
  label: string;
  query: Query;
  onChange?(isOn: boolean): void;
}

export function Check({ name, label, query, onChange }: CheckProps) {
  return (
    <label class="check">
      <input
        key={query[name] ?? ""}
        type="checkbox"
        name={name}
        defaultChecked={!!query[name]}
        onChange={({ currentTarget }) => onChange?.(currentTarget.checked)}
      />{" "}
      {label}
    </label>
  );
}

export type Example = [label: string, question: string, view: string, query: Query];

export function Examples({ of }: { of: Example[] }) {
  return (
    <ul class="examples" aria-label="Examples">
      {of.map(([label, question, view, query]) => (
        <li key={href(view, query)}>
          <a href={href(view, query)}>
            <strong>
              <Formula of={label} />
            </strong>{" "}
            {question}
          </a>
        </li>
      ))}
    </ul>
  );
}
