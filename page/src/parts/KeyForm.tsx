import { useState } from "preact/hooks";
import { send, storedKey, storeKey } from "../api";
import { Field, Form } from "./Form";

const WRONG = "That key is wrong.";

export function KeyForm({ onAccepted }: { onAccepted(): void }) {
  const [error, setError] = useState(storedKey() ? "The key that was saved here is wrong." : "");
  async function check({ key = "" }) {
    // A header can hold nothing else.
    if (!/^[!-~]+$/.test(key)) return setError(WRONG);
    // Other tabs share the stored key, so only a right one replaces it.
    await send("models", { key })
      .then(() => storeKey(key))
      .then(onAccepted, ({ message }: Error) =>
        setError(message.includes("key") ? WRONG : message),
      );
  }
  return (
    <section class="card">
      <h1>This service needs its key</h1>
      <p>Whoever runs the service has it. This browser will remember it.</p>
      <Form action="Unlock" onSubmit={check}>
        <Field name="key" label="API key" type="password" />
      </Form>
      {error && (
        <p class="error" role="alert">
          {error}
        </p>
      )}
    </section>
  );
}
