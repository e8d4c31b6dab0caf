// What the embed dialog loads lazily. Loading the library's index so would keep all its exports in the page's build.
export { open } from '../../models/index.js';
