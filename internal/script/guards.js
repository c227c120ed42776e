// The engine follows some chains of objects by recursion, without checking the depth of
// the stack, and a long one would overflow Go's. These guards run before every script, and
// use no built-in that it could replace.
(() => {
  "use strict";
  const { apply } = Reflect;

  // One built-in iterator steps another directly, as in it.drop(0).drop(0)… A call through JavaScript is checked.
  for (const iterator of [[].values().drop(0), Iterator.from({ next() {} }), Iterator.concat()]) {
    const prototype = Object.getPrototypeOf(iterator);
    for (const name of ["next", "return"]) {
      const step = prototype[name];
      prototype[name] = function () { return apply(step, this, []); };
    }
  }

  // instanceof and new look through every bind and Proxy around a function.
  const maxLayers = 1000;
  const layers = new WeakMap();
  const layersOf = layers.get.bind(layers), setLayers = layers.set.bind(layers);

  function layered(outer, inner) {
    if (typeof inner !== "function") return outer;
    const count = (layersOf(inner) ?? 0) + 1;
    if (count > maxLayers) throw new RangeError(`stack overflow: a function is bound or proxied over ${maxLayers} times`);
    setLayers(outer, count);
    return outer;
  }

  const { bind } = Function.prototype, BareProxy = Proxy, { revocable } = Proxy;
  Function.prototype.bind = function (...args) { return layered(apply(bind, this, args), this); };
  Proxy.revocable = (target, handler) => {
    const made = revocable(target, handler);
    layered(made.proxy, target);
    return made;
  };
  const construct = (target, handler) => layered(new BareProxy(target, handler), target);
  globalThis.Proxy = new BareProxy(BareProxy, { __proto__: null, construct: (_, args) => apply(construct, null, args) });
})();
