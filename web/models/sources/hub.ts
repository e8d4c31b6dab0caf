// Repositories on Hugging Face: their addresses, and the files that they hold.
import { isRecord } from '../../core/arguments.js';
import { inWords, QuantscopeError } from '../../core/errors.js';
import { throwIfAborted } from '../../core/signals.js';
import { hubEndpoint, hubPathOf } from './endpoint.js';
import { type Listing, noSuchFile } from './location.js';
import { checkStatus, persist, request } from './request.js';
import { readBody } from './url.js';

interface Address {
  /** `owner/name`, after `datasets/` or `spaces/` if it is not a model. */
  repository: string;
  revision?: string;
  /** Within the repository, with no slash at either end. */
  path: string;
  /** Whether it has the form of a file's name. */
  isFile: boolean;
}

const REPOSITORY = String.raw`(?<repository>(?:(?:datasets|spaces)/)?\w[\w.-]*/\w[\w.-]*)`;
const REVISION = '(?<revision>refs/(?:pr|convert)/[^/]+|[^/]+)';
const SHORT_FORM = new RegExp(`^hf:(?://)?${REPOSITORY}(?:@${REVISION})?(?:/(?<path>.*))?$`, 'i');
const PAGE = new RegExp(`^${REPOSITORY}(?:/tree/${REVISION}(?:/(?<path>.*))?|/)?$`);

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Undefined for a web address that is not the page of a repository or of a folder in one. */
function parse(text: string): Address | undefined {
  const page = hubPathOf(text);
  // The revision may also follow a file's name.
  const short = text.trim().replace(/^(hf:[^@]*?\w\/[\w.-]+)(\/[^@]+\.\w+)@([^/]+)$/i, '$1@$3$2');
  const {
    repository,
    revision,
    path = '',
  } = (page === undefined ? SHORT_FORM.exec(short) : PAGE.exec(page))?.groups ?? {};
  if (page !== undefined && !repository) return undefined;
  const address = {
    repository: repository?.replace(/\.git$/, '') ?? '',
    revision: revision && decoded(revision),
    path: (page === undefined ? path : decoded(path)).replace(/\/+$/, ''),
    isFile: page === undefined && /\.[a-z]\w*$/.test(path),
  };
  if (!repository || /(^|\/)\.\.?(\/|$)/.test(`${address.revision}/${address.path}`)) {
    const form = 'hf:owner/name, hf:owner/name@revision or hf:owner/name/path/file';
    throw new QuantscopeError('INVALID_ARGUMENT', `${inWords(text)} is not of the form ${form}`);
  }
  return address;
}

function endpoint(): string {
  const url = hubEndpoint();
  if (url) return url;
  throw new QuantscopeError('INVALID_ARGUMENT', 'HF_ENDPOINT must be an http: or https: URL with no user or password');
}

const encoded = (step: string) => encodeURIComponent(step.replace(/\p{Cs}/gu, '�'));

const downloadUrl = ({ repository, revision = 'main' }: Address, path: string) =>
  `${endpoint()}/${repository}/resolve/${encoded(revision)}/${path.split('/').map(encoded).join('/')}`;

const shortForm = ({ repository, revision }: Address, path: string) =>
  `hf:${repository}${revision ? `@${encoded(revision)}` : ''}${path && `/${path}`}`;

/** Where the file that an `hf:` address names is downloaded from. */
export function urlOfHubFile(text: string): string {
  const address = parse(text) as Address;
  return downloadUrl(address, address.path);
}

async function fetchPaths({ repository, revision }: Address, signal?: AbortSignal): Promise<string[]> {
  const kind = repository.split('/').length > 2 ? '' : 'models/';
  const url = `${endpoint()}/api/${kind}${repository}${revision ? `/revision/${encoded(revision)}` : ''}`;
  const body = await persist(url, signal, () =>
    request({ url }, signal, (response, next) => {
      checkStatus(url, response);
      return readBody(repository, response, next);
    }),
  );
  const about: unknown = await new Response(body).json().catch(() => undefined);
  if (!isRecord(about) || !Array.isArray(about.siblings)) {
    throw new QuantscopeError('NETWORK', `${url} was answered with no list of files`);
  }
  return about.siblings.flatMap((file) => (isRecord(file) && typeof file.rfilename === 'string' ? file.rfilename : []));
}

/** Undefined if the address is that of a file. */
export async function listHub(text: string, signal?: AbortSignal): Promise<Listing | undefined> {
  const address = parse(text);
  if (!address || address.isFile) return undefined;
  const prefix = address.path && `${address.path}/`;
  const listing = {
    title: shortForm(address, address.path),
    addressOf: (path: string) => shortForm(address, prefix + path),
    sourceOf: (path: string) => downloadUrl(address, prefix + path),
  };
  let all: string[];
  try {
    all = await fetchPaths(address, signal);
  } catch (error) {
    throwIfAborted(signal);
    if (!(error instanceof QuantscopeError) || error.code === 'INVALID_ARGUMENT') throw error;
    return { ...listing, paths: [], unlisted: error };
  }
  if (all.includes(address.path) && /^hf:/i.test(text)) return undefined;
  const paths = all.filter((path) => path.startsWith(prefix)).map((path) => path.slice(prefix.length));
  if (prefix && paths.length === 0) throw noSuchFile(listing.title);
  // What is not listed is not asked for, which saves a request for each optional file.
  const sourceOf = (path: string) => (paths.includes(path) ? listing.sourceOf(path) : undefined);
  return { ...listing, paths, sourceOf };
}
