/** Work for the service that can be watched, cancelled and tried again. */
import { useEffect, useRef, useState } from "preact/hooks";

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

/** Runs the task whenever `subject` changes, and not at all without one. */
export function useWork<Answer>(subject: unknown, task: Task<Answer>): Work<Answer> {
  const [state, setState] = useState<{ subject: unknown; outcome: Outcome<Answer> }>();
  const [tries, setTries] = useState(0);
  const running = useRef<AbortController | null>(null);
  const settle = (outcome: Outcome<Answer>) => setState({ subject, outcome });

  useEffect(() => {
    if (!subject) return;
    const controller = new AbortController();
    const update = (outcome: Outcome<Answer>) => controller.signal.aborted || settle(outcome);
    running.current = controller;
    update({ isRunning: true });
    task(controller.signal, (progress) => update({ isRunning: true, progress })).then(
      (answer) => update({ answer, isRunning: false }),
      (error: Error) => update({ error: error.message, isRunning: false }),
    );
    return () => controller.abort();
  }, [subject, tries]);

  // An earlier subject's answer must never show under this one's name.
  const isCurrent = !!subject && state?.subject === subject;
  return {
    ...(isCurrent ? state.outcome : { isRunning: !!subject }),
    cancel() {
      running.current?.abort();
      settle({ error: "Cancelled.", isRunning: false });
    },
    retry: () => setTries(tries + 1),
  };
}
