/** Progress, errors and warnings, shown beside what caused them. */
import { useEffect, useState } from "preact/hooks";
import type { Notice } from "../api";
import { href, useRoute } from "../routes";
import type { Work } from "../work";

export function Status({ work, doing }: { work: Work<unknown>; doing: string }) {
  if (work.isRunning)
    return <Progress doing={doing} value={work.progress} onCancel={work.cancel} />;
  if (!work.error) return null;
  return (
    <p class="error" role="alert">
      {work.error} <Suggestion message={work.error} />
      {!work.error.includes("Did you mean") && (
        <button type="button" onClick={work.retry}>
          Try again
        </button>
      )}
    </p>
  );
}

export function Progress(props: { doing: string; value?: number; onCancel(): void }) {
  const [seconds, setSeconds] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setSeconds((before) => before + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return (
    <div class="progress">
      <span role="status">{props.doing}…</span>
      {props.value === undefined ? (
        <progress aria-label={props.doing} />
      ) : (
        <progress aria-label={props.doing} value={props.value} />
      )}
      {props.value === undefined && seconds > 1 && <span>{seconds} s</span>}
      <button type="button" onClick={props.onCancel}>
        Cancel
      </button>
    </div>
  );
}

export function Warnings({ of }: { of: Pick<Notice, "message">[] }) {
  return (
    <ul class="warnings">
      {[...new Set(of.map(({ message }) => message))].map((message) => (
        <li key={message}>
          {message} <Suggestion message={message} />
        </li>
      ))}
    </ul>
  );
}

export const passedOver = (names: string[] = []) =>
  names.length ? [{ message: `These were passed over: ${names.join(", ")}.` }] : [];

/** A link to the same view, with the service's "Did you mean" in place of what it quotes. */
function Suggestion({ message }: { message: string }) {
  const { view, query } = useRoute();
  const meant = message.match(/Did you mean (\S+)\?/)?.[1];
  const typed = (message.match(/'(.+?)' (?:can't|is no)/) ?? message.match(/(\S+) was read/))?.[1];
  if (!meant || !typed) return null;
  // The o of Co-o that is meant is the one that stands alone.
  const word = new RegExp(`(?<![A-Za-z])${typed.replace(/\W/g, "\\$&")}(?![A-Za-z])`);
  const [name, text] = Object.entries(query).find(([, value]) => word.test(value ?? "")) ?? [];
  if (!name || !text) return null;
  return (
    <a class="button" href={href(view, { ...query, [name]: text.replace(word, () => meant) })}>
      Use {meant}
    </a>
  );
}
