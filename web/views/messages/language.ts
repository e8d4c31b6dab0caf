export const LANGUAGES = ['en', 'zh'] as const;

/** English or Simplified Chinese. */
export type Language = (typeof LANGUAGES)[number];

/** A part's messages in each language. The Chinese ones must have every key and signature of the English ones. */
export const defineMessages = <T>(en: T, zh: NoInfer<T>): Record<Language, T> => ({ en, zh });

/** The language for a tag such as `zh-CN`. */
export const languageOf = (tag: string): Language => (/^zh\b/i.test(tag) ? 'zh' : 'en');
