// The page for an iframe: one element, whose attributes are the parameters of the address.
import { ATTRIBUTES } from '../../element/attributes.js';
import '../quant-scope.js';
import './frame.css';

function follow(): void {
  const [query, fragment] = [location.search, location.hash.slice(1)].map((text) => new URLSearchParams(text));
  for (const name of ATTRIBUTES) {
    const value = fragment?.get(name) ?? query?.get(name) ?? null;
    const element = document.querySelector('quant-scope');
    if (value === null) element?.removeAttribute(name);
    else element?.setAttribute(name, value);
  }
}

follow();
addEventListener('hashchange', follow);
