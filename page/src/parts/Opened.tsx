import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { amend } from "../routes";

/** A row's details. They take the focus when they open, and give it back when they close. */
export function Opened({ children }: { children: ComponentChildren }) {
  const onClose = () => amend({ open: undefined });
  const close = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    const opener = document.activeElement;
    close.current?.focus({ preventScroll: true });
    close.current?.parentElement?.scrollIntoView({ block: "nearest" });
    return () => {
      if (opener instanceof HTMLElement && document.activeElement === document.body) opener.focus();
    };
  }, []);
  return (
    <section
      class="opened"
      aria-label="Details"
      onKeyDown={(event) => event.key === "Escape" && onClose()}
    >
      <button ref={close} type="button" onClick={onClose}>
        Close
      </button>
      {children}
    </section>
  );
}
