/** Builds and updates the document. Strings only ever become text nodes, never markup. */

/**
 * @typedef {Node | string | null | undefined | false | 0} Child
 * @typedef {Record<string, string | number | undefined>} Attributes
 */

// Control characters, and those that reverse the text around them, are shown as escapes.
const INVISIBLE = /[\p{Cc}\p{Bidi_Control}]/gu;

/** @param {string} text */
function visible(text) {
  return text.replace(INVISIBLE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** @param {Element} element @param {Attributes} attributes @param {(Child | Child[])[]} children */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) {
      element.setAttribute(name, visible(String(value)));
    }
  }
  for (const child of children.flat()) {
    if (child) {
      element.append(typeof child === 'string' ? visible(child) : child);
    }
  }
  return element;
}

/** @param {string} tag @param {Attributes} attributes @param {(Child | Child[])[]} children */
export function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {(Child | Child[])[]} children */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** @param {Element} shown @param {Element} wanted */
function patchAttributes(shown, wanted) {
  for (const name of shown.getAttributeNames()) {
    // The only style is the height that main.js keeps for the findings.
    if (name !== 'style' && !wanted.hasAttribute(name)) {
      shown.removeAttribute(name);
    }
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) {
      shown.setAttribute(name, value);
    }
  }
}

/** A node is reused only for one with the same identity. @param {Node} node */
const identity = (node) => (node instanceof Element ? `${node.nodeName} ${node.getAttribute('data-key') ?? node.id}` : '');

/**
 * Gives `parent` the wanted children by changing only what differs, so that focus, selected text,
 * tooltips and scroll positions outlive a refresh. An element with a `data-key` or an id is never
 * made into another one, so a link that has the focus keeps its target.
 * @param {Element} parent @param {Node[]} children
 */
export function patch(parent, children) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (let node = parent.lastChild; node; node = node.previousSibling) {
    const alike = spare.get(identity(node)) ?? [];
    alike.push(node);
    spare.set(identity(node), alike);
  }

  const nodes = children.map((wanted) => {
    const shown = spare.get(identity(wanted))?.pop();
    if (shown instanceof Element && wanted instanceof Element && !shown.isEqualNode(wanted)) {
      patchAttributes(shown, wanted);
      patch(shown, [...wanted.childNodes]);
    } else if (shown && shown.nodeValue !== wanted.nodeValue) {
      shown.nodeValue = wanted.nodeValue;
    }
    return shown ?? wanted;
  });
  [...spare.values()].flat().forEach((surplus) => surplus.remove());

  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) {
      next = next.nextSibling;
    } else {
      parent.insertBefore(node, next);
    }
  }
}
