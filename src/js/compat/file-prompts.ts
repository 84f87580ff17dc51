import { type Prompt, type PromptContainer, childrenOf } from './prompt.js';

/** Puts prompt files under `general`, and on a reload takes back only what files put there. */
export class FilePrompts {
  /** `before` is what the app had set, or undefined for a leaf that a file made. */
  readonly #loaded = new Map<Prompt, { before: string | undefined; text: string }>();

  replace(root: PromptContainer, files: { name: string; text: string }[]): void {
    const general = root.child('general');
    const leaves = childrenOf(general);
    for (const [leaf, { before, text }] of this.#loaded) {
      if (leaf.content() !== text || !leaves.includes(leaf)) continue;
      if (before === undefined) leaves.splice(leaves.indexOf(leaf), 1);
      else leaf.setContent(before);
    }
    this.#loaded.clear();
    for (const { name, text } of files) {
      const existed = leaves.some((leaf) => leaf.id() === name);
      const leaf = general.prompt(name);
      const { before } = this.#loaded.get(leaf) ?? { before: existed ? leaf.content() : undefined };
      if (text.trim()) leaf.setContent(text);
      this.#loaded.set(leaf, { before, text: leaf.content() });
    }
  }
}
