import { defineMessages } from '../../views/messages/language.js';

export const embedMessages = defineMessages(
  {
    title: 'Embed this view',
    lesson: 'Lesson',
    show: 'Show',
    panels: {
      summary: 'Summary',
      table: 'Table',
      histogram: 'Histogram',
      heatmap: 'Heat map',
      sorted: 'Sorted errors',
      error: 'Error against value',
      tradeoff: 'Trade-off',
      inspector: 'Inspector',
      code: 'Code',
    },
    element: 'As an element',
    elementNote: 'It fits its column and follows your site’s theme.',
    frame: 'As an iframe',
    frameNote: 'For sites that allow no scripts.',
    copy: 'Copy',
    preview: 'Preview',
    localData: (placeholder: string) =>
      `This data is only in your browser. Put it on your site as a file, and write its address in place of ${placeholder}.`,
    localSite:
      'These addresses work on this computer only. Publish the folder dist/site, and use its address in their place.',
    wholePage: 'The element has no such view, so it shows the current tensor. The iframe shows this view.',
  },
  {
    title: '嵌入此视图',
    lesson: '课程',
    show: '显示',
    panels: {
      summary: '概要',
      table: '表格',
      histogram: '直方图',
      heatmap: '热图',
      sorted: '误差排序',
      error: '误差与数值',
      tradeoff: '权衡',
      inspector: '检视器',
      code: '代码',
    },
    element: '作为元素',
    elementNote: '它会适应栏宽，并跟随网站的主题。',
    frame: '作为 iframe',
    frameNote: '适用于不允许脚本的网站。',
    copy: '复制',
    preview: '预览',
    localData: (placeholder) =>
      `这些数据只在你的浏览器中。请将其作为文件放到你的网站上，并用它的地址替换 ${placeholder}。`,
    localSite: '这些地址只在本机有效。请发布 dist/site 文件夹，并改用它的地址。',
    wholePage: '元素没有这种视图，因此显示当前张量。iframe 显示此视图。',
  },
);
