/** Work for the service that can be watched, cancelled and tried again. */
import { useEffect, useRef, useState } from "preact/hooks";
import { ask } from "./api";
import { useRoute } from "./routes";

export interface Work<Answer> {
  answer?: Answer;
  error?: string;
  isRunning: boolean;
  /** From 0 to 1, where the work can tell. */
  progress?: number;
  cancel(): void;
  retry(): void;
}

type Task<Answer> = (signal: AbortSignal, report: (progress: number) => void) => Promise<Answer>;
type Outcome<Answer> = Pick<Work<Answer>, "answer" | "error" | "isRunning" | "progress">;

export const CANCELLED = "Cancelled.";
const MOST_KEPT = 60;
const POLL_MS = 1000;
const kept = new Map<unknown, unknown>();

/**
 * Runs the task whenever `subject` changes, and not at all without one. A subject that is text is
 * answered once in each visit. An object is for an action, which is never remembered.
 */
export function useWork<Answer>(
  subject: string | object | false | undefined,
  task: Task<Answer>,
): Work<Answer> {
  const { visit } = useRoute();
  const key = subject && typeof subject === "string" ? `${visit} ${subject}` : subject;
  const [state, setState] = useState<{ key: unknown; outcome: Outcome<Answer> }>();
  const [tries, setTries] = useState(0);
  const running = useRef<AbortController | null>(null);
  const settle = (outcome: Outcome<Answer>) => setState({ key, outcome });

  useEffect(() => {
    if (!key || kept.has(key)) return;
    const controller = new AbortController();
    const update = (outcome: Outcome<Answer>) => controller.signal.aborted || settle(outcome);
    running.current = controller;
    update({ isRunning: true });
    task(controller.signal, (progress) => update({ isRunning: true, progress })).then(
      (answer) => {
        if (typeof key === "string") kept.set(key, answer);
        if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
        update({ answer, isRunning: false });
      },
      (error: Error) => update({ error: error.message, isRunning: false }),
    );
    return () => controller.abort();
  }, [key, tries]);

  // An earlier subject's answer must never show under this one's name.
  const outcome = key && state?.key === key ? state.outcome : { isRunning: !!key };
  return {
    ...(kept.has(key) ? { answer: kept.get(key) as Answer, isRunning: false } : outcome),
    cancel() {
      running.current?.abort(CANCELLED);
      settle({ error: CANCELLED, isRunning: false });
    },
    retry: () => setTries(tries + 1),
  };
}

/** Asks again and again until the answer is final, through any restart of the service. */
export function usePoll<Answer>(path: string, isFinal: (answer: Answer) => boolean) {
  const [state, setState] = useState<{ answer?: Answer; error?: string }>({});
  useEffect(() => {
    const following = new AbortController();
    (async () => {
      while (!following.signal.aborted) {
        const answer = await ask<Answer>(path, following).catch(({ message }: Error) =>
          setState((before) => ({ ...before, error: message })),
        );
        if (answer) setState({ answer });
        if (answer && isFinal(answer)) return;
        await new Promise((resume) => setTimeout(resume, answer ? POLL_MS : 5 * POLL_MS));
      }
    })();
    return () => following.abort();
  }, [path]);
  return state;
}
