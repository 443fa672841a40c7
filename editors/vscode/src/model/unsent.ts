/** Text that the user wrote, and what for: the form that asks for that again starts with it. */
export interface Written {
  readonly purpose: string;
  readonly text: string;
}

/** Prompts and messages that did not reach the daemon, so that nobody types one twice. They stay in memory. */
export class Unsent {
  private readonly texts = new Map<string, string>();

  keep({ purpose, text }: Written): void {
    if (text) this.texts.set(purpose, text);
  }

  take(purpose: string): string | undefined {
    const text = this.texts.get(purpose);
    this.texts.delete(purpose);
    return text;
  }

  /** It is on its way again. */
  drop({ purpose, text }: Written): void {
    if (this.texts.get(purpose) === text) this.texts.delete(purpose);
  }
}
