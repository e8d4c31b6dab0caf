import { defineMessages } from '../views/messages/language.js';

export const shellMessages = defineMessages(
  {
    tagline: 'see what quantization does to your numbers',
    views: 'Views',
    open: 'Open a file',
    copyLink: 'Copy link',
    embed: 'Embed',
    otherLanguage: '中文',
    light: 'Use the light theme',
    dark: 'Use the dark theme',
    drop: 'Drop to open. Nothing is uploaded.',
    footer: 'Every figure comes from really encoding and decoding the values, on this device. Nothing is uploaded.',
    version: 'This link is damaged or from a newer quantscope, so the first lesson is shown instead.',
    damaged: (names: string) => `Part of this link could not be read (${names}), so the default is used for it.`,
    local: 'This link was made on local data, which links never carry. Open that data again to see the same view.',
  },
  {
    tagline: '看看量化对你的数值做了什么',
    views: '视图',
    open: '打开文件',
    copyLink: '复制链接',
    embed: '嵌入',
    otherLanguage: 'English',
    light: '使用浅色主题',
    dark: '使用深色主题',
    drop: '松开即可打开，不会上传任何内容。',
    footer: '所有数字都来自在本机对数值的真实编码和解码，不会上传任何内容。',
    version: '此链接已损坏或来自更新版本的 quantscope，因此改为显示第一课。',
    damaged: (names) => `此链接有一部分无法读取（${names}），已改用默认值。`,
    local: '此链接基于本地数据，而链接从不携带本地数据。请重新打开该数据以查看相同的视图。',
  },
);
