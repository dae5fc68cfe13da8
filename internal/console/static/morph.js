// Makes a part of the page equal to a newer copy. Elements stay in place, and keep their scroll position and focus.

/**
 * @param {Element} shown
 * @param {Element} wanted Its new nodes are moved into shown.
 */
export function morphChildren(shown, wanted) {
  const byID = new Map([...shown.children].filter((child) => child.id).map((child) => [child.id, child]));
  const nameless = Map.groupBy([...shown.childNodes].filter((child) => !idOf(child)).reverse(), (child) => child.nodeName);
  const children = [...wanted.childNodes].map((child) => {
    const twin = idOf(child) ? byID.get(idOf(child)) : nameless.get(child.nodeName)?.pop();
    return twin?.nodeName === child.nodeName ? morph(twin, child) : child;
  });
  const kept = new Set(children);
  for (const child of [...shown.childNodes]) {
    if (!kept.has(child)) child.remove();
  }
  // Moving an element resets its scroll position, so text nodes are moved around the elements instead.
  let next = shown.firstChild;
  for (const child of children) {
    while (child instanceof Element && next && !(next instanceof Element)) next = next.nextSibling;
    if (child === next) next = next.nextSibling;
    else shown.insertBefore(child, next);
  }
}

/** @param {Node} node */
function idOf(node) {
  return node instanceof Element ? node.id : "";
}

/**
 * @param {ChildNode} shown
 * @param {ChildNode} wanted
 */
function morph(shown, wanted) {
  if (shown.isEqualNode(wanted)) return shown;
  if (!(shown instanceof Element && wanted instanceof Element)) {
    shown.nodeValue = wanted.nodeValue;
    return shown;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    // Whether a fold is open is up to the user.
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  morphChildren(shown, wanted);
  return shown;
}
