/* global document, getComputedStyle, NodeFilter */

/** Runs in the page, and lists whatever makes any of it hard to read. */
export function findFaults() {
  const faults = [];
  const width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");

  const luminance = (colour) =>
    colour
      .match(/[\d.]+/g)
      .slice(0, 3)
      .map((part) => (part / 255 <= 0.04045 ? part / 255 / 12.92 : ((part / 255 + 0.055) / 1.055) ** 2.4))
      .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0);
  const backgroundOf = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? backgroundOf(element.parentElement) : colour;
  };
  const contrast = (colour, element) => {
    const [dark, light] = [colour, backgroundOf(element)].map(luminance).sort((a, b) => a - b);
    return (light + 0.05) / (dark + 0.05);
  };
  const boxesOf = (node, from = 0, to = node.length) => {
    const range = document.createRange();
    range.setStart(node, from);
    range.setEnd(node, to);
    return [...range.getClientRects()].filter((box) => box.width > 0);
  };

  const texts = [];
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const { currentNode: node } = walker;
    const [boxes, style] = [boxesOf(node), getComputedStyle(node.parentElement)];
    if (!node.data.trim() || boxes.length === 0) continue;
    texts.push(...boxes.map((box) => ({ box, node, name: node.data })));
    if (boxes.some(({ left, right }) => left < 0 || right > width + 0.5))
      faults.push(`${node.data} is off the page`);
    if (Number.parseFloat(style.fontSize) < 10) faults.push(`${node.data} is too small`);
    if (contrast(node.parentElement.closest("svg") ? style.fill : style.color, node.parentElement) < 4.5)
      faults.push(`${node.data} is too faint`);
    for (const { 0: number, index } of node.data.matchAll(/(?<![\w.])-?\d[\d.]*(e-?\d+)?(?![\w.])/g))
      if (boxesOf(node, index, index + number.length).length > 1)
        faults.push(`${number} is broken across lines`);
  }

  for (const mark of document.querySelectorAll(".bar, .dot, .cross, .curve, .asked, .strike"))
    if (contrast(getComputedStyle(mark).stroke, mark) < 3) faults.push(`${mark.classList} is too faint`);

  const marks = [...document.querySelectorAll(".bar, .dot, .cross")].map((mark) => ({
    box: mark.getBoundingClientRect(),
    name: `${mark.classList}`,
  }));
  const overlap = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
  for (const [index, text] of texts.entries())
    for (const other of [...texts.slice(index + 1), ...marks])
      if (other.node !== text.node && overlap(text.box, other.box))
        faults.push(`${text.name} overlaps ${other.name}`);
  return [...new Set(faults)];
}
