/** Builds and updates the document. Strings only ever become text nodes, never markup. */

/**
 * @typedef {Node | string | null | undefined | false} Child
 * @typedef {Record<string, string | number | undefined>} Attributes
 */

// Control characters, and those that reverse the direction of the text around them.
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
    // Whether a <details> is open is the reader's choice.
    if (name !== 'open' && !wanted.hasAttribute(name)) {
      shown.removeAttribute(name);
    }
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) {
      shown.setAttribute(name, value);
    }
  }
}

/**
 * Gives `parent` the wanted children by changing only what differs, so that focus, selected text,
 * tooltips and scroll positions outlive a refresh.
 * @param {Element} parent @param {Node[]} children
 */
export function patch(parent, children) {
  const old = [...parent.childNodes];

  children.forEach((wanted, index) => {
    const shown = old[index];
    if (!shown) {
      parent.append(wanted);
    } else if (shown.nodeName !== wanted.nodeName) {
      shown.replaceWith(wanted);
    } else if (shown instanceof Element && wanted instanceof Element) {
      patchAttributes(shown, wanted);
      patch(shown, [...wanted.childNodes]);
    } else if (shown.nodeValue !== wanted.nodeValue) {
      shown.nodeValue = wanted.nodeValue;
    }
  });
  old.slice(children.length).forEach((surplus) => surplus.remove());
}
