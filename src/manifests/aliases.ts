import { isAlias, isCollection, isNode, isPair, type Node } from "yaml";

/**
 * Replaces each alias in a syntax tree with the node that it names, in one pass. The YAML library would search the
 * whole document for each alias. The tree must have passed `limitChecker`, which refuses an alias inside its own anchor.
 */
export function inlineAliases(contents: unknown): void {
  const anchors = new Map<string, Node>();

  const inline = (node: unknown): unknown => {
    if (isAlias(node)) {
      if (anchors.has(node.source)) return anchors.get(node.source);
      throw new Error(`the alias *${node.source} has no anchor before it; if it is text, put it in quotes`);
    }
    if (isNode(node) && node.anchor) anchors.set(node.anchor, node);
    if (isCollection(node)) node.items = node.items.map(inline);
    if (isPair(node)) [node.key, node.value] = [inline(node.key), inline(node.value)];
    return node;
  };

  inline(contents);
}
