// `fetch` follows a redirect to any origin, and takes the body and every header but `authorization` along.

export type Fetch = (url: string, init: RequestInit) => PromiseLike<Response>;

const MAX_REDIRECTS = 5;

/**
 * Follows only a redirect that repeats the request at the same origin, and gives any other as the response. A browser
 * hides where a redirect leads, so none is followed there. `redirect: 'error'` would not do, since Cloudflare Workers
 * refuses it, and elsewhere it looks like a lost connection.
 */
export function withinOrigin(fetch: Fetch = (...request) => globalThis.fetch(...request)): Fetch {
  return async (url, init) => {
    for (let redirects = 0; ; redirects++) {
      const response = await fetch(url, { ...init, redirect: 'manual' });
      const target = redirects < MAX_REDIRECTS && sameOriginTarget(url, response);
      if (!target) return response;
      response.body?.cancel().catch(() => undefined);
      url = target;
    }
  };
}

function sameOriginTarget(url: string, response: Response): string | undefined {
  const location = (response?.status === 307 || response?.status === 308) && response.headers.get('location');
  try {
    const target = location ? new URL(location, url) : undefined;
    return target?.origin === new URL(url).origin ? target.href : undefined;
  } catch {
    return undefined;
  }
}
